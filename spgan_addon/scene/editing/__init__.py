"""Operations that change a shape's parts, or combine several shapes."""
