"""The classes of words that only relations need. Nouns and verbs are listed as lemmas."""

from captioning.benchmark.prose import word_classes
from captioning.language.lexicon import word_list

# Prepositions

# The prepositions that a relation may have. "Without" is a denial, and "of" forms a noun phrase.
PREPOSITIONS = word_list(
    "above across against along alongside amid among around at atop behind below beneath beside "
    "between by down from in inside into near off on onto outside over past through to toward "
    "towards under underneath up upon with"
) | {"close to", "in front of", "next to", "on the back of", "on top of", "out of"}
ON = word_list("atop on upon")
IN = word_list("in inside")
NEAR = word_list(
    "alongside behind beside by near"
)  # "next to" and "in front of" are read as "near"
# These may end a sentence without their object: "a sink with a mirror above".
DANGLING = word_list("above behind below beneath inside underneath")
# The subject is not where the object is: a bird over a boat on a lake is not on the lake.
APART = word_list("above for from over past to toward towards")

# Nouns

WATERS = word_list("lake ocean pond pool puddle river sea stream surf water wave")
# A scene's setting, in which everything that the clause names is likely to be.
GROUNDS = word_classes.PLACES | word_list(
    "arena backyard court desert dirt enclosure farm floor forest garden grass ground hill hillside "
    "lawn meadow mountain pasture path pen plain platform rain sand savanna shore slope snow "
    "stadium town track trail wood woods zoo"
)
SKY = word_list("air midair sky")
# Things are on or in these, and people seldom are.
SURFACES = word_classes.DISHES | word_list(
    "bun cabinet ceiling counter countertop desk fork fridge grill microwave oven refrigerator "
    "screen shelf sink stick stove table television tv wall"
)
BODY = word_list(
    "arm back beak chest face finger foot hand head knee lap leg mouth neck nose paw shoulder"
)
BOARDS = word_list("board paddleboard ski surfboard wakeboard")
# To be on "the edge of a bed" is to be on the bed.
REGIONS = word_list(
    "arm back bed bottom branch center centre corner edge end exterior facade foot front hood "
    "inside ledge limb middle outside part roof seat section shore side surface tip top wall"
)
# To hold "a glass of wine" is to hold the wine.
AMOUNTS = word_classes.DISHES | word_list(
    "arrangement bag bite body bottle bouquet bucket can container field glass half meal mug patch "
    "pool portion puddle serving sheet stream tub"
)
# As the last part of a compound, these stand for its first part: "a pizza slice", "a table top".
COMPOUND_PARTS = word_list(
    "area arrangement branch computer item limb pie piece screen seat slice top trunk"
)
# The tagger may take these adverbs for the last part of a compound: "chasing a ball indoors".
TRAILING_ADVERBS = word_list("indoors nearby onstage outdoors overhead")

# Verbs

# The prepositions that may come between a verb and its object, as in "riding on a horse".
OBJECT_PREPOSITIONS = {
    **dict.fromkeys(("bite", "chew", "gnaw", "munch", "nibble", "pull", "tug"), word_list("at on")),
    **dict.fromkeys(("hop", "jump", "leap"), word_list("over")),
    **dict.fromkeys(("graze", "surf"), ON | IN),
    "chase": word_list("after"),
    "climb": ON | word_list("up"),
    "cut": word_list("into through up"),
    "hold": word_list("on onto out to up"),
    "ride": ON | IN,
}
GAZING = word_list("aim gaze glance look peek peer point stare watch")
# A preposition after these does not say where the subject is: "looks in a mirror", "chews on a toy".
DIRECTED = (GAZING - {"watch"}) | word_list("bite chew gnaw munch nibble reach tug")
# A preposition after the object of these says only where the object is: "puts a cat on a bed".
PLACING = word_list("dip drop hang lay place pour push put rest set stick")
LAUNCHING = word_list("fly hit hold kick lift raise throw toss")  # "flies a kite in the sky"
# The subject of these is in the same place as their object.
CARRYING = word_list("carry cradle cuddle hold hug kiss ride")
# After these participles, "by" means "near": "a car parked by a tree".
STATIONED = word_list("dock gather line locate moor park place position set situate stack stop")
HAVING = word_list("contain feature have hold")
