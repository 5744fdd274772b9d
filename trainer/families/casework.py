"""Carcasses with drawers, doors and shelves, for cabinets, desks and kitchen units."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .primitives import (
    ParameterSampler,
    Solid,
    assign_material,
    build_box,
    build_lathe,
    build_loft,
    build_rectangle,
    build_sweep,
    embed_points,
    round_corners,
)

Span = tuple[float, float]

BOARD_THICKNESS = 0.02
FRONT_GAP = 0.003
# The front faces of doors and drawers are this far behind the front edge of the carcass.
FRONT_SETBACK = 0.004
# Rows of an inset from the edge of the frame and a recess, from the frame to the panel's centre.
PANEL_PROFILES = {
    "flat": [],
    "shaker": [(0, 0), (0.002, 0.009)],
    "raised": [(0, 0), (0.003, 0.01), (0.016, 0.01), (0.018, 0.002)],
}
KNOB_PROFILE = [(0.008, -0.012), (0.006, 0.01), (0.017, 0.019), (0.013, 0.029)]
BOOK_MATERIALS = ("fabric", "accent_fabric", "linen", "leather", "paint", "accent_paint")


class Finish(NamedTuple):
    """A style, its material roles, and its kinds of `panel` and `handle`."""

    style: str
    body: str
    front: str
    wood: str
    metal: str
    panel: str
    handle: str


class Section(NamedTuple):
    """`row_count` rows of "drawers", "doors", "shelves" or "books", of a relative `height`."""

    content: str
    row_count: int = 1
    height: float = 1.0


class Column(NamedTuple):
    """`sections` from the bottom to the top, of a relative `width`."""

    sections: Sequence[Section]
    width: float = 1.0


def sample_finish(sampler: ParameterSampler, style: str) -> Finish:
    """Sample materials and details that suit `style`."""
    choose = sampler.sample_choice
    wood = choose(wood=3, dark_wood=2)
    if style == "classic":
        body = choose(**{wood: 3}, white_paint=2, paint=1)
        panel, handle = choose(shaker=1, raised=1.5), choose(knob=2, bar=1)
        return Finish(style, body, body, wood, "brass", panel, handle)
    if style == "rustic":
        body = choose(wood=2, white_paint=1, paint=0.6)
        return Finish(style, body, body, "wood", "dark_metal", "shaker", choose(knob=1, bar=1))
    if style == "industrial":
        body = choose(dark_metal=1, **{wood: 1})
        return Finish(style, body, wood, wood, "dark_metal", "flat", choose(bar=2, tab=1))
    if style == "mid century":
        front = choose(**{wood: 3}, white_paint=1.5, paint=1, accent_paint=0.5)
        return Finish(style, wood, front, wood, "brass", "flat", choose(knob=2, tab=1, bar=1))
    body = choose(white_paint=2, **{wood: 1.5})
    front = choose(white_paint=1, **{wood: 1.5}, paint=0.5)
    metal = choose(metal=1, dark_metal=1.5)
    return Finish(style, body, front, wood, metal, "flat", choose(bar=2, tab=1.5))


def split_span(span: Span, weights: Sequence[float], gap: float = 0.0) -> list[Span]:
    """Split `span` in proportion to `weights`, with `gap` between consecutive results."""
    fractions = np.cumsum([0, *weights]) / sum(weights)
    edges = span[0] + fractions * (span[1] - span[0] + gap)
    return [(float(low), float(high - gap)) for low, high in pairwise(edges)]


def expand_span(span: Span, margin: float) -> Span:
    """Move both ends of `span` outwards by `margin`."""
    return span[0] - margin, span[1] + margin


def build_bar_handle(
    centre: Sequence[float], length: float, material: str, is_vertical: bool = False
) -> Solid:
    """Build a U-shaped handle on a surface that faces -Y and contains `centre`."""
    half = length / 2
    path = np.array([(-half, 0.012, 0), (-half, -0.026, 0), (half, -0.026, 0), (half, 0.012, 0)])
    order = [2, 1, 0] if is_vertical else [0, 1, 2]
    across = np.array([0, 0, 1])[order]
    path = round_corners(path[:, order], 0.012, 2) + centre
    return build_sweep(path, build_rectangle(0.012, 0.009), material, bevel=0, across=across)


def _build_handle(
    finish: Finish, centre: Sequence[float], length: float, is_vertical: bool = False
) -> Solid:
    if finish.handle == "knob":
        return build_lathe(KNOB_PROFILE, finish.metal, centre, (0, -1, 0), 0, 8)
    if finish.handle == "bar":
        return build_bar_handle(centre, length, finish.metal, is_vertical)
    x, y, z = centre
    half_x, half_z = (0.005, length / 2) if is_vertical else (length / 2, 0.005)
    spans = (x - half_x, x + half_x), (y - 0.02, y + 0.004), (z - half_z, z + half_z)
    return build_box(*spans, finish.metal, 0.002)


def build_framed_panel(
    x: Span, z: Span, profile: Sequence[tuple[float, float]], material: str
) -> Solid:
    """Loft the rectangle of `x` and `z` through `profile` rows of an inset and a Y coordinate."""
    signs = build_rectangle(2, 2)
    half_size, centre = np.ptp([x, z], axis=1) / 2, np.mean([x, z], 1)
    rings = [embed_points(centre + signs * (half_size - inset), "y", y) for inset, y in profile]
    return build_loft(rings, material)


def _build_front(finish: Finish, x: Span, y: float, z: Span) -> Solid:
    width, height = x[1] - x[0] - 2 * FRONT_GAP, z[1] - z[0] - 2 * FRONT_GAP
    frame_width = min(0.055, 0.17 * min(width, height))
    panel = PANEL_PROFILES[finish.panel if min(width, height) > 0.09 else "flat"]
    profile = [(0, 0.018), (0, 0.002), (0.002, 0)]
    profile += [(frame_width + inset, recess) for inset, recess in panel]
    return build_framed_panel(
        x, z, [(FRONT_GAP + inset, y + dy) for inset, dy in profile], finish.front
    )


def build_drawer(finish: Finish, x: Span, y: float, z: Span) -> list[Solid]:
    """Build a drawer's front over `x` and `z`, with its face at `y`, and its handles."""
    width = x[1] - x[0]
    handle_z = z[1] - 0.025 if finish.handle == "tab" else sum(z) / 2
    fractions = (0.24, 0.76) if width > 0.62 and finish.handle != "tab" else (0.5,)
    length = min(0.32 * width, 0.3 if finish.handle == "tab" else 0.14)
    handles = [_build_handle(finish, (x[0] + t * width, y, handle_z), length) for t in fractions]
    return [_build_front(finish, x, y, z), *handles]


def _build_doors(finish: Finish, x: Span, y: float, z: Span) -> list[Solid]:
    """Build one door that opens towards x = 0, or a pair if `x` is wide or centred."""
    is_pair = x[1] - x[0] > 0.6 or abs(sum(x)) < 1e-6
    meeting_x = sum(x) / 2 if is_pair else 0
    length = min(0.3, 0.06 + 0.13 * (z[1] - z[0]))
    reach = min(0.07 + length / 2, (z[1] - z[0]) / 2)
    handle_z = float(np.clip(1.05, z[0] + reach, z[1] - reach))
    solids = []
    for door_x in split_span(x, [1] * (1 + is_pair)):
        handle_x = door_x[0] + 0.03 if sum(door_x) / 2 > meeting_x else door_x[1] - 0.03
        solids.append(_build_front(finish, door_x, y, z))
        solids.append(_build_handle(finish, (handle_x, y, handle_z), length, is_vertical=True))
    return solids


def _build_books(sampler: ParameterSampler, x: Span, y: Span, z: Span) -> Solid:
    """Build a row of books as one loft, against either end of the compartment."""
    count = max(2, min(10, round(sampler.sample_uniform(0.3, 0.7) * (x[1] - x[0]) / 0.036)))
    start, direction = (x[0], 1) if sampler.sample_bool(0.5) else (x[1], -1)
    edges = start + direction * np.cumsum([0, *sampler.random.uniform(0.024, 0.048, count)])
    max_height = min(0.29, 0.88 * (z[1] - z[0]))
    rings = []
    for index, book_x in enumerate(pairwise(edges)):
        top = z[0] + max_height * sampler.sample_uniform(0.7, 1)
        front = y[0] + 0.025 + 0.012 * (index % 2) + sampler.sample_uniform(0, 0.008)
        back = min(front + 0.2, y[1] - 0.004)
        outline = [(front, z[0] - 0.002), (back, z[0] - 0.002), (back, top), (front, top)]
        rings += [embed_points(outline, "x", at) for at in expand_span(book_x, -0.001 * direction)]
    books = build_loft(rings, "linen")
    indices = np.abs(books.face_centres[:, :1] - (edges[:-1] + edges[1:]) / 2).argmin(1)
    covers = np.resize(sampler.random.permutation(BOOK_MATERIALS), count)
    books = replace(books, material=covers[indices])
    return assign_material(books, books.face_normals[:, 2] > 0.99, "linen")


def _build_board(x: Span, y: Span, top: float, material: str) -> Solid:
    return build_box(expand_span(x, 0.004), y, (top - BOARD_THICKNESS, top), material, 0.002)


def _build_section(
    sampler: ParameterSampler, finish: Finish, section: Section, x: Span, y: Span, z: Span
) -> list[Solid]:
    weights = [1] * section.row_count
    if section.content in ("drawers", "doors"):
        build_row = build_drawer if section.content == "drawers" else _build_doors
        front_y = y[0] + FRONT_SETBACK
        # The dark backing shows in the gaps between the fronts, and joins them to the carcass.
        backing_y = front_y + 0.015, front_y + 0.024
        solids = [build_box(expand_span(x, 0.003), backing_y, expand_span(z, 0.003), "rubber", 0)]
        for row_z in split_span(z, weights):
            solids += build_row(finish, x, front_y, row_z)
        return solids
    rows = split_span(z, weights, BOARD_THICKNESS)
    shelf_material = finish.wood if finish.style == "industrial" else finish.body
    solids = [_build_board(x, (y[0] + 0.008, y[1]), row[0], shelf_material) for row in rows[1:]]
    if section.content == "books":
        solids += [_build_books(sampler, x, y, row) for row in rows if sampler.sample_bool(0.6)]
    return solids


def _build_shell(finish: Finish, x: Span, y: Span, z: Span, thickness: float) -> Solid:
    radius, segment_count = (0.036, 4) if finish.style == "mid century" else (0.004, 1)
    section = build_rectangle(thickness, y[1] - y[0], 0.003)
    section += thickness / 2, sum(y) / 2
    rings = []
    for inset, level in section:
        size = x[1] - x[0] - 2 * inset, z[1] - z[0] - 2 * inset
        outline = build_rectangle(*size, max(radius - inset, 0.002), segment_count)
        outline += sum(x) / 2, sum(z) / 2
        rings.append(embed_points(outline, "y", level))
    # With the section as the ring, the grain runs around the carcass.
    return build_loft(np.swapaxes(rings, 0, 1), finish.body, is_closed=True)


def build_carcass(
    sampler: ParameterSampler,
    finish: Finish,
    spans: tuple[Span, Span, Span],
    columns: Sequence[Column],
    thickness: float | None = None,
    has_back: bool = True,
) -> list[Solid]:
    """Build a carcass that faces -Y and is divided into `columns`, from -X to +X.

    Args:
        sampler: The source of the books' sizes and colours.
        finish: The materials and details.
        spans: The outer bounds along X, Y and Z, which only the handles exceed.
        columns: The contents.
        thickness: The thickness of the outer walls; by default it follows the style.
        has_back: Whether there is a back panel.
    """
    x, y, z = spans
    thickness = thickness or (0.032 if finish.style in ("rustic", "classic") else 0.022)
    inner_x, inner_z = expand_span(x, -thickness), expand_span(z, -thickness)
    inner_y = y[0], y[1] - 0.012
    solids = [_build_shell(finish, x, y, z, thickness)]
    if has_back:
        back_x, back_z = expand_span(inner_x, 0.006), expand_span(inner_z, 0.006)
        solids.append(build_box(back_x, (y[1] - 0.016, y[1] - 0.005), back_z, finish.body, 0))
    column_spans = split_span(inner_x, [column.width for column in columns], BOARD_THICKNESS)
    for left, right in pairwise(column_spans):
        divider_y, divider_z = (y[0] + 0.002, y[1] - 0.009), expand_span(inner_z, 0.004)
        solids.append(build_box((left[1], right[0]), divider_y, divider_z, finish.body, 0.002))
    for (sections, _), column_x in zip(columns, column_spans, strict=True):
        section_spans = split_span(inner_z, [item.height for item in sections], BOARD_THICKNESS)
        for bottom, _ in section_spans[1:]:
            solids.append(_build_board(column_x, (y[0] + 0.003, inner_y[1]), bottom, finish.body))
        for section, section_z in zip(sections, section_spans, strict=True):
            solids += _build_section(sampler, finish, section, column_x, inner_y, section_z)
    return solids
