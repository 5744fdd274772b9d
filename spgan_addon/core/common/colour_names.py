"""The named colours that a material role may start with, as in "dark_green_leather".

Stored meshes refer to these names, so a name is never removed.
"""

# sRGB hex digits by name.
WOOD_COLOURS = {
    "oak": "B98B5A",
    "walnut": "7C5236",
    "birch": "E0CBA4",
    "beech": "CFA778",
    "maple": "DDBE8E",
    "pine": "D9B880",
    "teak": "9A6636",
    "cherry": "93502F",
    "mahogany": "5F291C",
    "ebony": "221C19",
}
_PLAIN_COLOURS = {
    "black": "1B1B1D",
    "white": "ECEAE5",
    "cream": "EBE0C6",
    "beige": "CDBB9C",
    "tan": "B98654",
    "navy": "1F2F52",
    "teal": "1F6F72",
    "turquoise": "3DB5B0",
    "olive": "6B6B2F",
    "mustard": "C9991F",
    "burgundy": "64192A",
    "terracotta": "B25A3A",
    "gold": "DDB24E",
    "silver": "C6C9CD",
    "copper": "C57A52",
    "bronze": "96683C",
}
# The normal, the light and the dark shade.
_SHADED_COLOURS = {
    "grey": ("85878A", "BDBFC1", "434548"),
    "red": ("B0241F", "DE6F66", "6C1715"),
    "orange": ("DB7422", "EFAC6E", "9E4A12"),
    "yellow": ("E5C02A", "F1E08A", "AC8A17"),
    "green": ("3C7F42", "9AC48F", "1F4A2B"),
    "blue": ("2C5BA6", "94BADF", "1A3266"),
    "purple": ("69408F", "B49DD0", "3E2257"),
    "pink": ("E08FA6", "F1C8D2", "B8496F"),
    "brown": ("6F472B", "A67E58", "41291A"),
}
NAMED_COLOURS = (
    WOOD_COLOURS
    | _PLAIN_COLOURS
    | {
        prefix + name: srgb_hex
        for name, shades in _SHADED_COLOURS.items()
        for prefix, srgb_hex in zip(("", "light_", "dark_"), shades, strict=True)
    }
)


def split_coloured_role(role: str) -> tuple[str, str]:
    """Return the colour name that `role` starts with, or "", and the rest of `role`."""
    for colour in NAMED_COLOURS:
        if role.startswith(colour + "_"):
            return colour, role.removeprefix(colour + "_")
    return "", role
