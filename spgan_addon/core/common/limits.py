"""Parameter ranges. The interfaces read them before numpy is imported."""

MAX_SEED = 2**31 - 1
MAX_VARIETY = 2.0
MAX_POINT_COUNT = 250_000
SLIDER_COUNT = 6


def offset_seed(seed: int, offset: int) -> int:
    """Return the seed that lies `offset` after `seed`, wrapping around at MAX_SEED."""
    return (seed + offset) % (MAX_SEED + 1)
