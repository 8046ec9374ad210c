"""The closed lists of words that reading prose needs. Nouns and verbs are lemmas."""

from captioning.language.lexicon import ANIMATE


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


MALE = _set("boy brother cowboy dad father gentleman groom guy male man policeman son")
FEMALE = _set("bride daughter female girl lady mom mother sister woman")
ANIMALS = _set(
    "animal bear bird bull bulldog calf canine cat collie cow creature deer dog duck eagle elephant "
    "feline giraffe goat goose greyhound gull horse hound husky kitten kitty lab labrador lamb "
    "monkey owl parrot pet pigeon pony poodle pug pup puppy retriever seagull sheep shepherd spaniel "
    "swan terrier zebra"
)
PEOPLE = (ANIMATE - ANIMALS) | MALE | FEMALE | _set("individual")
VEHICLES = _set("airplane boat bus car jet plane ship train truck van vehicle")
# "The animal" may be a dog that was named before.
KINDS = {
    **dict.fromkeys(("animal", "creature", "pet"), ANIMALS),
    **dict.fromkeys(("person", "individual"), PEOPLE),
    "vehicle": VEHICLES,
}
GROUPS = _set("bunch couple crowd flock group herd litter one pack pair team trio two both each")
# What speaks of the picture, and is never what "it" stands for.
FRAMES = _set(
    "image picture photo photograph scene shot description caption view focus subject appearance "
    "action activity pose posture breed detail"
)
SHOWING = _set("be capture contain depict detect feature find have include notice see show spot")
PRESENT = _set("absent appear be here present see show there visible")
SEEMING = _set("appear seem look")
POSTURES = _set("crouch lay perch seat sit sprawl stand")  # "is seated" is not done to someone
# A colour of these is their owner's, and so is a size of the next.
COATS = _set(
    "body coat color coloration coloring colour colouring exterior feather fur hair paint pelt plumage"
)
BUILDS = _set("build size stature")
COATED = _set("bodied coated colored coloured feathered furred haired hued painted")
ASPECTS = COATS | BUILDS
RELATIVES = _set("that which who")
PRONOUNS = {
    **dict.fromkeys(("it", "its"), "it"),
    **dict.fromkeys(("he", "him", "his"), "he"),
    **dict.fromkeys(("she", "her"), "she"),
    **dict.fromkeys(("they", "them", "their", "both", "each", "one", "other", "another"), "they"),
}
