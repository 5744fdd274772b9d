"""File readers. They raise `ShapeDataError` for invalid input and keep the file's own axes."""
