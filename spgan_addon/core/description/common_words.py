"""The words that mean the same for every model. Phrases are separated by commas."""

# By the function of a word in the grammar.
FUNCTION_WORDS = {
    "filler": "a, an, the, some, any, me, i, please, make, create, generate, add, give, want, "
    "need, that, which, is, are, it, its, style, styled, shape, shaped, type, kind, look, looking, "
    "design, coloured, colored, colour, color, finish, finished, palette, about, approx, "
    "approximately, roughly, exactly, at least, at most, up to, measuring, size, sized, "
    "piece of, 3d, model, object, random, simple, ordinary, regular, normal, standard, nice, "
    "each, people",
    "preposition": "in, of, made of, made from, made out of, :, =, painted in, upholstered in, "
    "covered in",
    "with": "with, having, has, featuring, on, including, near, beside, next to, under, at",
    "and": "and, &, +, plus, around",
    "separator": ";, but",
    "or": "or, nor, /",
    "negation": "no, not, non, without, sans, minus, except, lacking, neither, excluding",
    "postfix negation": "less, free",
    "intensifier": "very, extra, really, super, extremely",
    "seating": "for, to seat, that seats, seating",
    "times": "x, *",
    "repeated": "matching, identical, same, to match, set of, equal",
    "distinct": "different, distinct, varied, various, assorted, unique, mismatched",
    "one style": "in one style, one style, same style, matching style, single style",
    "collective": "furniture, furnishing, prop",
}
# A number before one of these counts parts, and not shapes.
COUNTED_PART_WORDS = ("door", "drawer", "shelf", "tier", "string", "piece", "burner", "cushion")
COUNT_WORDS = {2: "pair of, couple of", 3: "few, trio of", 4: "several"}

# By axis, and by the range of quantiles.
SIZE_WORDS = {
    ("height", 2 / 3, 1.0): "tall, high, taller, higher, towering",
    ("height", 0.0, 1 / 3): "low, short, lower, shorter, squat, flat, low profile, low slung",
    ("width", 2 / 3, 1.0): "wide, broad, wider",
    ("width", 0.0, 1 / 3): "narrow, slim, slender, thin, skinny, narrower",
    ("depth", 2 / 3, 1.0): "deep, deeper",
    ("depth", 0.0, 1 / 3): "shallow",
    ("length", 2 / 3, 1.0): "long, longer, elongated",
    ("size", 2 / 3, 1.0): "big, large, bigger, larger, roomy, spacious",
    ("size", 0.85, 1.0): "huge, giant, massive, enormous, oversized",
    ("size", 0.0, 1 / 3): "small, little, compact, smaller, petite",
    ("size", 0.0, 0.15): "tiny, mini, miniature",
    ("size", 0.3, 0.7): "medium, average, mid size, mid sized",
}

# By role and colour. `WOOD_COLOURS` adds the species of wood.
MATERIAL_WORDS = {
    ("wood", ""): "wood, wooden, timber, plywood, solid wood, hardwood",
    ("wood", "birch"): "light wood, pale wood, blond wood, ash",
    ("dark_wood", ""): "dark wood, dark wooden, dark oak, dark walnut, rosewood",
    (
        "metal",
        "",
    ): "metal, metallic, steel, stainless, stainless steel, chrome, aluminium, aluminum",
    ("dark_metal", ""): "iron, dark metal, cast iron, wrought iron, gunmetal",
    ("brass", ""): "brass",
    ("brass", "gold"): "gold, golden, gilded",
    ("metal", "silver"): "silver",
    ("brass", "copper"): "copper",
    ("brass", "bronze"): "bronze",
    ("fabric", ""): "fabric, cloth, textile, velvet, wool, cotton, felt, tweed",
    ("linen", ""): "linen, canvas",
    ("leather", ""): "leather, suede",
    ("plastic", ""): "plastic, acrylic",
    ("rubber", ""): "rubber",
    ("paint", ""): "painted, paint, lacquered",
    ("ceramic", ""): "ceramic, porcelain, china, stoneware",
    ("ceramic", "terracotta"): "terracotta, earthenware",
    ("ceramic", "white"): "marble",
    ("glass", ""): "glass, crystal",
    ("stone", ""): "stone, granite, concrete, slate",
}
# Other names of `NAMED_COLOURS`.
COLOUR_WORDS = {
    "grey": "gray",
    "light_grey": "light gray, pale grey",
    "dark_grey": "dark gray, charcoal, anthracite",
    "light_blue": "pale blue, sky blue",
    "light_green": "pale green, mint, sage, sage green",
    "dark_green": "forest green, emerald, emerald green",
    "navy": "navy blue",
    "olive": "olive green",
    "mustard": "mustard yellow, ochre",
    "burgundy": "maroon, oxblood",
    "cream": "ivory, off white",
    "beige": "sand, taupe",
    "tan": "cognac, camel",
    "purple": "violet",
    "red": "crimson, scarlet",
}
# Other names of `PALETTES`.
PALETTE_WORDS = {"Nordic": "scandinavian, scandi", "Clay": "untextured"}

# By part or tag key. A synonym applies unless the model has a part of that name.
PART_WORDS = {
    "legs": "legged, foot, base, frame, underframe",
    "base": "leg, legged, foot, frame",
    "arms": "armrest, armed",
    "back": "backrest, backed",
    "seat": "seated, seat pad",
    "top": "tabletop, topped, worktop, surface",
    "shade": "lampshade",
    "stem": "arm, pole, neck",
    "head": "headstock",
    "guard": "crossguard, hilt",
    "grip": "handle",
    "handles": "handled",
    "lid": "lidded, cover",
    "wheels": "rim",
    "wings": "winged",
    "engines": "engined",
    "crown": "foliage, canopy, leaf",
    "bedding": "duvet, sheet, blanket",
    "pot": "planter",
}
# Words in object names that say nothing about the shape: Blender's primitives, and affixes.
OBJECT_NAME_WORDS = (
    "box, cube, plane, circle, sphere, icosphere, cylinder, cone, torus, grid, empty, suzanne, "
    "blockout, block, proxy, placeholder, mesh, geo, sm, obj, lod, copy, left, right, l, r, b, c, d"
)
