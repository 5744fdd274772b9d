"""The synonyms of the bundled models' names and tags. A tag's own values need no entry.

The tables go by subject, and then by meaning. A meaning is a list of conditions, separated by
semicolons: `key=a|b` or `key!=a|b`. One that starts with `~` is only preferred. `size=tall` stands
for that word of `SIZE_WORDS`, and `size=square` for an equal width and depth. Values that a model
lacks are dropped, and so is an entry of which a required condition has none left.
"""

# Phrases that choose the model.
NOUNS: dict[str, dict[str, str]] = {
    "airplane": {
        "": "airplane, aeroplane, plane, aircraft",
        "engines=jet|rear jet": "jet, jet plane",
        "kind=airliner": "airliner, passenger jet, passenger plane, jetliner, jumbo jet",
        "kind=biplane": "biplane",
        "kind=business jet": "business jet, private jet, executive jet, bizjet",
        "kind=cargo": "freighter, transport plane",
        "kind=fighter": "fighter, fighter jet, jet fighter, warplane, military jet, interceptor",
        "kind=turboprop": "turboprop",
    },
    "animal": {"": "animal, creature, quadruped, beast"},
    "bathtub": {"": "bathtub, bath, tub"},
    "bed": {
        "": "bed, bedstead",
        "kind=bunk": "bunk, bunk bed",
        "kind=four poster": "four poster, canopy bed, poster bed",
    },
    "cabinet": {
        "~kind!=bookshelf": "cabinet, storage unit",
        "body=doors": "cupboard",
        "kind=bookshelf": "bookshelf, bookcase, shelf, shelving, shelving unit, shelf unit",
        "kind=dresser": "dresser, chest of drawers, chest, commode, drawer unit",
        "kind=dresser; size=tall": "tallboy, highboy",
        "kind=night stand": "night stand, bedside table, night table, bedside cabinet",
        "kind=sideboard": "sideboard, credenza, buffet",
        "kind=tv stand": "tv stand, tv unit, tv cabinet, tv bench, tv console, media console, "
        "media unit, media cabinet, television stand, lowboard",
        "kind=wardrobe": "wardrobe, closet, armoire",
    },
    "car": {
        "": "car, automobile, vehicle, auto",
        "kind=estate": "estate, station wagon, wagon",
        "kind=hatchback": "hatchback, city car",
        "kind=pickup": "pickup, pickup truck, truck",
        "kind=sedan": "sedan, saloon",
        "kind=sports": "sports car, coupe, supercar, race car, racing car",
        "kind=suv": "suv, jeep, off roader, crossover",
        "kind=van": "van",
        "kind=van; cabin=cargo": "cargo van, delivery van, panel van",
        "kind=van; cabin=minibus": "minibus, minivan",
    },
    "chair": {
        "~kind!=stool|bar stool|bench": "chair",
        "kind=armchair; ~arms!=none": "armchair, easy chair, club chair, fauteuil",
        "kind=bar stool": "bar stool, counter stool, bar chair, kitchen stool",
        "kind=stool|bar stool": "stool",
        "kind=stool": "footstool, tabouret",
        "kind=bench": "bench",
        "kind=dining; arms=none": "side chair",
        "kind=office": "desk chair, task chair, computer chair, gaming chair",
        "kind=lounge": "lounger",
        "back=wing": "wingback",
        "arms=none": "no arm chair",
    },
    "counter": {"": "counter, countertop, kitchen unit", "kind=island": "kitchen island, island"},
    "desk": {"": "desk, workstation, bureau, writing table, work table, office table"},
    "fridge": {"": "fridge, refrigerator, freezer"},
    "guitar": {
        "~kind!=ukulele": "guitar",
        "kind=bass": "bass",
        "kind=ukulele": "ukulele, uke",
        "body=v": "flying v",
    },
    "human": {"": "human, person, figure, mannequin, character"},
    "lamp": {"": "lamp, light", "kind=floor": "standard lamp, torchiere"},
    "monitor": {
        "~kind!=television": "monitor, screen, display",
        "kind=television": "television, tv",
    },
    "plant": {
        "": "plant, houseplant, potted plant, pot plant",
        "kind=fern": "fern",
        "kind=fig": "fig, ficus, fiddle leaf fig",
        "kind=palm": "potted palm, indoor palm",
        "kind=topiary": "topiary",
    },
    "rock": {
        "": "rock, stone",
        "kind=boulder": "boulder",
        "kind=cluster": "cluster, pile, outcrop",
        "kind=crag": "crag, cliff",
        "kind=pebble": "pebble, cobble, cobblestone",
        "kind=slab": "slab, flagstone, stepping stone",
        "kind=standing stone": "standing stone, menhir, monolith, megalith",
    },
    "sofa": {
        "": "sofa, couch",
        "kind=chesterfield": "chesterfield",
        "kind=daybed": "daybed",
        "kind=loveseat": "loveseat",
        "kind=sectional": "sectional",
        "kind=settee": "settee",
        "kind=three seater": "three seater",
        "kind=two seater|loveseat": "two seater",
    },
    "stove": {"": "stove, cooker, oven, range, hob"},
    "sword": {
        "~kind!=dagger": "sword",
        "": "weapon",
        "kind=dagger": "dagger, knife, dirk",
        "kind=greatsword": "greatsword, claymore, zweihander",
        "kind=katana": "katana, samurai sword",
        "kind=longsword": "longsword, broadsword, bastard sword",
        "kind=rapier": "rapier, epee",
        "kind=sabre": "sabre, saber, scimitar, cutlass",
        "kind=short sword": "short sword, gladius",
    },
    "table": {"": "table", "kind=side": "end table, lamp table", "kind=console": "console"},
    "toilet": {"": "toilet, wc, lavatory, loo"},
    "tree": {
        "~kind!=bush": "tree",
        "kind=broadleaf": "broadleaf, birch, beech, maple",
        "kind=bush": "bush, shrub",
        "kind=conifer": "conifer, pine, fir, spruce, christmas tree",
        "kind=oak": "oak",
        "kind=palm": "palm",
        "kind=poplar": "poplar, cypress",
        "kind=umbrella pine": "umbrella pine, stone pine",
    },
    "vessel": {
        "": "vessel, pottery, crockery, tableware",
        "kind=amphora": "amphora",
        "kind=amphora|vase": "urn",
        "kind=jar|vase": "pot",
        "kind=bottle": "bottle, wine bottle, beer bottle, water bottle, flask",
        "kind=bowl": "bowl, fruit bowl, salad bowl, soup bowl, dish",
        "kind=cup": "cup, teacup, coffee cup",
        "kind=goblet": "goblet, chalice, wine glass",
        "kind=jar": "jar, canister",
        "kind=jug": "jug, pitcher, ewer, water jug, milk jug, carafe",
        "kind=mug": "mug, coffee mug, tea mug, tankard",
        "kind=teapot": "teapot, kettle",
        "kind=vase": "vase, flower vase",
    },
    "washbasin": {
        "": "washbasin, basin, sink, bathroom sink",
        "kind=vanity|double vanity": "vanity",
        "kind=double vanity": "double vanity",
    },
}

# Phrases that apply to any model with these tags.
SHARED_ADJECTIVES = {
    "style=classic": "traditional, antique, victorian, ornate, old fashioned, vintage",
    "style=industrial": "loft",
    "style=mid century": "mid century modern, retro, fifties, sixties, danish",
    "style=modern": "contemporary, minimalist, minimal, sleek",
    "style=rustic": "farmhouse, country, cottage",
    "legs=straight|tapered|turned|splayed|cabriole|bent tube|block|bun": "four legs, four legged",
    "legs=wheels": "casters, castors, wheeled, rolling",
    "legs=sled": "sledge, sleigh, skid",
    "legs=splayed": "angled, slanted",
    "legs=crossed": "x legs, x shaped, x frame, cross legs, x base",
    "back=slat": "slatted",
    "back=tufted": "buttoned, button tufted",
    "arms=rolled": "scrolled, roll",
    "arms=wooden": "wood arms",
}

ADJECTIVES: dict[str, dict[str, str]] = {
    "airplane": {
        "engines=propeller|turboprop": "propeller, prop",
        "kind=fighter": "military",
        "kind=airliner": "passenger, commercial",
        "kind=light": "private, sport",
    },
    "bed": {
        "kind=double": "queen, full size",
        "kind=single": "twin, child, kid",
        "headboard=metal": "metal, iron, wrought iron",
        "headboard=upholstered|tufted": "upholstered, padded",
        "headboard=slatted": "slat",
        "headboard=tufted": "buttoned",
    },
    "cabinet": {
        "body=open shelves": "open, shelf",
        "base=legs|splayed legs": "legs",
        "base=bracket feet|bun feet": "feet",
        "base=frame": "metal frame",
        "base=splayed legs": "angled legs",
    },
    "car": {"kind=sports": "sporty", "kind=suv": "off road", "style=classic": "old, retro"},
    "chair": {
        "kind=dining": "kitchen, dinner, dining room, cafe, bistro, restaurant",
        "seat=padded": "upholstered, cushioned, cushion, soft, comfy, comfortable",
        "legs=wheels|star|pedestal": "swivel",
        "legs=bent tube|cantilever|sled": "tubular",
        "legs=folding": "foldable",
        "legs=pedestal": "tulip",
        "back=spindle|hoop": "windsor",
        "back=shell": "moulded, molded",
        "back=tub": "barrel, bucket",
        "back!=none; size=tall": "high back, tall back, high backed",
        "back!=none; size=low": "low back, low backed",
    },
    "counter": {"": "kitchen"},
    "desk": {
        "": "office, computer, work, study",
        "kind=standing": "sit stand, height adjustable, adjustable, stand up",
        "kind=double pedestal": "executive",
        "base=pedestal|two pedestals": "drawers",
        "base=splayed legs": "angled legs",
        "base=crossed legs": "x legs, x shaped legs, cross legs",
        "hutch!=none": "shelf",
    },
    "fridge": {"": "kitchen", "kind=side by side": "american"},
    "guitar": {
        "kind=classical": "spanish, flamenco, nylon string",
        "kind=acoustic": "folk, steel string",
        "kind=bass": "electric bass",
        "body=single cutaway|double cutaway": "cutaway",
    },
    "lamp": {
        "kind=floor": "standing",
        "kind=table": "bedside",
        "kind=desk": "task, office, reading",
        "stem=arc": "arched, arch",
        "stem=articulated": "adjustable, jointed, architect",
        "stem=ceramic": "ceramic base, ceramic lamp base",
        "base=disc": "round base, disk",
        "base=tripod": "three legs, three legged",
        "shade=cone": "conical, tapered",
        "shade=dome": "domed",
        "shade=drum": "cylindrical, cylinder",
        "shade=globe": "spherical, sphere, ball, orb, round",
    },
    "monitor": {"": "computer", "kind=crt": "old, retro"},
    "rock": {"kind=crag": "jagged, craggy", "kind=slab": "flat", "rubble=stones": "debris, stones"},
    "sofa": {
        "": "upholstered, comfy, comfortable, living room",
        "kind=sectional": "corner, l shaped, l shape, modular, chaise",
        "kind=three seater": "three seat",
        "kind=two seater|loveseat": "two seat",
        "arms=track": "square arms",
        "back=cushions": "pillows, loose cushions",
    },
    "stove": {"": "kitchen"},
    "sword": {
        "kind=greatsword": "two handed",
        "kind=katana": "japanese",
        "guard=cross": "crossguard",
    },
    "table": {
        "kind=dining": "kitchen, dinner, dining room, restaurant",
        "kind=coffee": "cocktail, living room",
        "kind=side": "accent, occasional",
        "kind=console": "hall, hallway, entryway, sofa",
        "top=round": "circular, circle",
        "top=oval": "elliptical, ellipse",
        "top=rectangular": "rectangle, oblong",
        "top=rectangular; size=square": "square",
        "legs=pedestal": "tulip, column, single leg",
        "legs=claw": "clawfoot, tripod",
        "legs=panel": "slab",
    },
    "tree": {
        "kind=broadleaf|oak|poplar": "deciduous, leafy",
        "kind=conifer|umbrella pine": "evergreen, coniferous",
        "kind=broadleaf": "apple, ash, cherry, fruit, olive, walnut",
        "kind=palm": "tropical, coconut",
    },
    "vessel": {
        "handles=pair": "two handles, two handled, pair of handles",
        "handles=single": "one handle, one handled",
        "lid=cork": "corked, stopper",
        "size=tall": "deep",
        "size=low": "shallow",
    },
}

_HARD_LEGS = "~legs=straight|tapered|turned|splayed|cabriole"
# By subject and material role: the shapes on which that material looks right.
MATERIAL_PREFERENCES = {
    "chair": {
        "wood": f"{_HARD_LEGS}; ~back!=shell|tub; ~seat=hard",
        "metal": "~legs=bent tube|sled|cantilever|folding; ~seat=hard",
        "plastic": "~back=shell; ~seat=hard",
        "fabric": "~seat=padded",
    },
    "bed": {"fabric": "~headboard=upholstered|tufted", "wood": "~headboard=panel|planks|slatted"},
    "sofa": {"wood": "~arms=wooden"},
    "table": {"metal": "~legs=frame|pedestal"},
}
# By subject and material role: the part that it applies to if the text names none.
MATERIAL_PARTS = {
    "table": {"glass": "top", "ceramic": "top", "stone": "top"},
    "desk": {"glass": "top", "ceramic": "top", "stone": "top"},
    "bed": {"fabric": "headboard"},
}
# The subjects that "furniture" and "props" stand for.
COLLECTIVE_SUBJECTS = ("chair", "table", "lamp", "cabinet", "sofa", "desk", "bed")
# Their other lengths stay as they are when one changes.
FURNITURE_SUBJECTS = ("chair", "table", "cabinet", "sofa", "desk", "bed")
# Their length is along Y, however wide they are.
LENGTHWISE_SUBJECTS = ("airplane", "animal", "bed", "car")
# The preferences of a table that has seats, of those seats, and of a shape with a diameter.
SEATED_TABLE_PREFERENCES = "~kind=dining"
SEAT_PREFERENCES = {"table": "~kind=dining; ~arms=none", "desk": "~kind=office"}
DIAMETER_PREFERENCES = "~top=round"
