"""Reading the points' paths between keys from shape keys, instead of evaluating the generator."""

import numpy as np

from ...core.animation.segments import Segment, has_dimensions, list_segments
from ...core.common.array_types import FloatArray
from ...core.shaping.timeline import BASE_TRACK_ID
from ..accessors import require_value
from .point_shape import PointShape
from .stored_segments import read_stored_segments, read_target_positions


class StoredPaths:
    """The paths of the vertices of the keyed `shape`. Needs Object Mode.

    Only a shape without keyed layers and dimensions has any: each of its shape keys is a pose.
    """

    def __init__(self, shape: PointShape) -> None:
        stored = shape.stored
        keys = require_value(shape.mesh.shape_keys)
        self._blocks = dict(keys.key_blocks.items())
        self._records = read_stored_segments(keys)
        self._segments: list[Segment] = []
        if len(stored.tracks) == 1 and not has_dimensions(stored.tracks):
            context = shape.compute_morph_context()
            self._segments = list_segments(stored.recipe, stored.tracks, context)[BASE_TRACK_ID]

    def read_path(self, index: int, start: FloatArray, step_count: int) -> FloatArray | None:
        """Return (step_count, vertex_count, 3) positions from the key `index` to the next one.

        The steps are even, and the first has the (vertex_count, 3) positions `start`. The result
        is None if no shape keys hold that path.
        """
        record = self._records.get(self._segments[index + 1].digest) if self._segments else None
        positions = record and read_target_positions(self._blocks, record)
        if not (record and positions):
            return None
        order = np.argsort([target.knot_index for target in record.targets])
        poses = np.array([start, *(positions[row] for row in order)])
        steps = np.linspace(0, 1, step_count)
        weights = [np.interp(steps, [0, *record.fractions], row) for row in np.eye(len(poses))]
        return np.einsum("ks,kvc->svc", np.array(weights, np.float32), poses)
