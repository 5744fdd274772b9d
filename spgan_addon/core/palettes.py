"""Palettes: a physically based material for each material role of a mesh."""

from typing import NamedTuple

from .common.colour_names import NAMED_COLOURS, split_coloured_role

UPHOLSTERY_ROLES = ("fabric", "accent_fabric", "linen", "leather")


class MaterialOverride(NamedTuple):
    """Gives the main material of `part`, or of the mesh for "", a `role`, a `colour` or both.

    `colour` is a key of `NAMED_COLOURS`.
    """

    part: str = ""
    role: str = ""
    colour: str = ""


class PbrMaterial(NamedTuple):
    """The inputs of a metallic-roughness shader.

    Attributes:
        base_colour: Linear RGB, which is also the colour of any emission.
        metallic: 0 for a dielectric, 1 for a metal.
        roughness: From 0 to 1.
        transmission: The fraction of light that is refracted.
        emission_strength: The factor from `base_colour` to emitted radiance.
    """

    base_colour: tuple[float, float, float]
    metallic: float = 0.0
    roughness: float = 0.5
    transmission: float = 0.0
    emission_strength: float = 0.0


def _decode_colour(srgb_hex: str) -> tuple[float, float, float]:
    red, green, blue = (
        value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
        for value in (byte / 255 for byte in bytes.fromhex(srgb_hex))
    )
    return red, green, blue


_OAK = {
    "wood": PbrMaterial(_decode_colour("B98B5A"), roughness=0.5),
    "dark_wood": PbrMaterial(_decode_colour("5E3D29"), roughness=0.45),
    "metal": PbrMaterial(_decode_colour("C3C6CA"), metallic=1, roughness=0.32),
    "dark_metal": PbrMaterial(_decode_colour("3B3D42"), metallic=0.7, roughness=0.45),
    "brass": PbrMaterial(_decode_colour("D6B268"), metallic=1, roughness=0.32),
    "fabric": PbrMaterial(_decode_colour("6B8790"), roughness=0.92),
    "accent_fabric": PbrMaterial(_decode_colour("CF9B48"), roughness=0.92),
    "linen": PbrMaterial(_decode_colour("E4DCCB"), roughness=0.9),
    "leather": PbrMaterial(_decode_colour("8C5232"), roughness=0.48),
    "plastic": PbrMaterial(_decode_colour("45484E"), roughness=0.42),
    "rubber": PbrMaterial(_decode_colour("252527"), roughness=0.85),
    "paint": PbrMaterial(_decode_colour("3F7189"), roughness=0.32),
    "accent_paint": PbrMaterial(_decode_colour("BC5039"), roughness=0.32),
    "white_paint": PbrMaterial(_decode_colour("E8E6E0"), roughness=0.38),
    "ceramic": PbrMaterial(_decode_colour("EEECE7"), roughness=0.15),
    "glass": PbrMaterial(_decode_colour("E6F4F2"), roughness=0.03, transmission=1),
    "tinted_glass": PbrMaterial(_decode_colour("1B252E"), roughness=0.08),
    "light": PbrMaterial(_decode_colour("FFEFD2"), roughness=0.25, emission_strength=1.5),
    "signal_light": PbrMaterial(_decode_colour("D01C16"), roughness=0.25, emission_strength=0.6),
    "stone": PbrMaterial(_decode_colour("96928A"), roughness=0.85),
    "bark": PbrMaterial(_decode_colour("65503D"), roughness=0.95),
    "foliage": PbrMaterial(_decode_colour("5B8441"), roughness=0.75),
    "roofing": PbrMaterial(_decode_colour("94513E"), roughness=0.8),
}
# Linear RGB.
VOXEL_COLOUR = (0.6, 0.36, 0.18)
NEUTRAL_MATERIAL = PbrMaterial(_decode_colour("BDB8B0"), roughness=0.65)


def _derive_palette(**srgb_hex_by_role: str) -> dict[str, PbrMaterial]:
    return _OAK | {
        role: _OAK[role]._replace(base_colour=_decode_colour(srgb_hex))
        for role, srgb_hex in srgb_hex_by_role.items()
    }


MATERIAL_ROLES: tuple[str, ...] = tuple(_OAK)
DEFAULT_PALETTE = "Oak"
PALETTES: dict[str, dict[str, PbrMaterial]] = {
    "Oak": _OAK,
    "Walnut": _derive_palette(
        wood="7C5236",
        dark_wood="402A1F",
        fabric="446353",
        accent_fabric="B5623A",
        leather="592F23",
        paint="2D5546",
        accent_paint="CB9A3E",
        white_paint="E6DDC9",
        foliage="6F7F36",
        roofing="69453A",
    ),
    "Nordic": _derive_palette(
        wood="DAC3A0",
        dark_wood="9C7D5C",
        fabric="B2B4B3",
        accent_fabric="C6958A",
        linen="EEEBE4",
        leather="BE9066",
        plastic="D9DAD7",
        paint="93ADA3",
        accent_paint="D9A877",
        stone="B0B1AF",
        foliage="688C60",
        roofing="565D66",
    ),
    "Industrial": _derive_palette(
        wood="8A6C4F",
        dark_wood="3C332D",
        metal="9A9DA1",
        brass="C4825E",
        fabric="56595E",
        accent_fabric="9C4B2E",
        linen="C6C0B4",
        leather="6E4227",
        plastic="2C2D30",
        paint="4E565D",
        accent_paint="D9A21F",
        white_paint="C8C8C4",
        stone="7B7B79",
        foliage="4A6A42",
        roofing="404448",
    ),
    "Clay": dict.fromkeys(MATERIAL_ROLES, NEUTRAL_MATERIAL),
}


def format_material_name(palette: str, role: str) -> str:
    """Return the name of the material of `role` in `palette`, such as "Oak Dark Wood"."""
    return f"{palette} {role.replace('_', ' ').title()}"


def get_material(palette: str, role: str) -> PbrMaterial:
    """Return the material of `role` in `PALETTES[palette]`, or a neutral one if it has none.

    A role that starts with a colour's name, such as "red_leather", has that colour in any palette.
    """
    colour, plain_role = split_coloured_role(role)
    if colour and plain_role in _OAK and role not in _OAK:
        return _OAK[plain_role]._replace(base_colour=_decode_colour(NAMED_COLOURS[colour]))
    return PALETTES[palette].get(role, NEUTRAL_MATERIAL)
