"""Operations on whole objects and files, which operators and handlers call."""
