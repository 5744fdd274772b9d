"""Size limits of input files and prepared sets. docs/limits.md lists them."""

MAX_SHAPE_COUNT = 500_000
MAX_SHAPE_BYTES = 1 << 30
MAX_ARCHIVE_BYTES = 16 << 30
MAX_GRID_SIDE = 512
# Of a scene after instancing, which can be far larger than its file.
MAX_SCENE_ELEMENTS = 50_000_000
