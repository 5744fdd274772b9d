"""Families of shapes with open terms, which the bundled models are trained on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from spgan_addon.core.common.errors import SpganError

from .airplanes import build_airplane
from .animals import build_animal
from .bathroom import build_bathtub, build_toilet, build_washbasin
from .beds import build_bed
from .cabinets import (
    build_bookshelf,
    build_cabinet,
    build_dresser,
    build_night_stand,
    build_tv_stand,
    build_wardrobe,
)
from .cars import build_car
from .chairs import build_chair
from .desks import build_desk
from .guitars import build_guitar
from .kitchen import build_counter, build_fridge, build_stove
from .lamps import build_lamp
from .monitors import build_monitor
from .plants import build_plant
from .primitives import FamilyShape
from .rocks import build_rock
from .sofas import build_sofa
from .swords import build_sword
from .tables import build_table
from .trees import build_tree
from .vessels import build_vessel

ShapeBuilder = Callable[[int], FamilyShape]

CC0_TERMS = "CC0: free for any use, commercial use too"
# By `--family` name, then by class name. Sets and models store the class names, and the order of
# the classes assigns them their seeds, so neither may change.
PROCEDURAL_FAMILIES: dict[str, dict[str, ShapeBuilder]] = {
    "chair": {"chair": build_chair},
    "sofa": {"sofa": build_sofa},
    "bed": {"bed": build_bed},
    "table": {"table": build_table},
    "lamp": {"lamp": build_lamp},
    "airplane": {"airplane": build_airplane},
    "car": {"car": build_car},
    "guitar": {"guitar": build_guitar},
    "cabinet": {"cabinet": build_cabinet},
    "desk": {"desk": build_desk},
    "vessel": {"vessel": build_vessel},
    "rock": {"rock": build_rock},
    "tree": {"tree": build_tree},
    "sword": {"sword": build_sword},
    "furniture": {
        "bathtub": build_bathtub,
        "bed": build_bed,
        "chair": build_chair,
        "desk": build_desk,
        "dresser": build_dresser,
        "monitor": build_monitor,
        "night_stand": build_night_stand,
        "sofa": build_sofa,
        "table": build_table,
        "toilet": build_toilet,
        "bookshelf": build_bookshelf,
        "wardrobe": build_wardrobe,
        "tv_stand": build_tv_stand,
        "counter": build_counter,
        "stove": build_stove,
        "fridge": build_fridge,
        "washbasin": build_washbasin,
        "lamp": build_lamp,
        "plant": build_plant,
    },
}


class Family(NamedTuple):
    """A source of shapes.

    Attributes:
        builders: For each class name, a function from a seed to a shape.
        credit: Description of the shapes' origin.
        terms: Licence of the shapes.
        is_quick_to_start: Whether a new process can build shapes without loading large assets.
    """

    builders: dict[str, ShapeBuilder]
    credit: str
    terms: str = CC0_TERMS
    is_quick_to_start: bool = True


def get_family(name: str, directory: Path | None = None) -> Family:
    """Return the family `name`. Only "animal" takes a `directory`, of rigged glTF files."""
    if (name == "animal") != (directory is not None):
        raise SpganError("--family animal, and no other, takes a directory of rigged glTF animals")
    if directory is not None:
        credit = f"the rigged animals in {directory.name}"
        return Family({"animal": partial(build_animal, directory)}, credit, "", False)
    if name == "human":
        # No other family needs torch, which takes seconds to import.
        from .humans import build_human

        credit = "the Anny body model (NAVER, Apache-2.0), on CC0 MakeHuman data"
        return Family({"human": build_human}, credit, "Free for any use, commercial use too", False)
    return Family(PROCEDURAL_FAMILIES[name], f"the procedural {name} family")
