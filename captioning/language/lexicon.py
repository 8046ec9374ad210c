"""English word forms, from a dictionary: taggers guess them badly ("riding" becomes "rid")."""

from functools import cache


@cache
def readings(word: str) -> dict[str, tuple[str, ...]]:
    """The word's possible lemmas under each part of speech; empty for an unknown word."""
    from lemminflect import getAllLemmas  # here, since it takes seconds to import spaCy with it

    found: dict[str, tuple[str, ...]] = getAllLemmas(word)
    return found


def lemma(word: str, pos: str, guess: str) -> str:
    """The dictionary's lemma, or the parser's `guess` if the dictionary allows it or is silent."""
    known = readings(word).get("NOUN" if pos == "PROPN" else pos, ())
    return known[0] if known and (guess not in known or guess == word) else guess


@cache
def inflections(base: str, pos: str) -> frozenset[str]:
    from lemminflect import getAllInflections, getAllInflectionsOOV

    forms = getAllInflections(base, pos) or getAllInflectionsOOV(base, pos)
    return frozenset({base}.union(*forms.values()))


def _closed(words: str) -> frozenset[str]:
    return frozenset(words.split())


COLOURS = _closed(
    "beige black blue brown gold golden gray green grey maroon orange pink purple red silver tan "
    "teal turquoise violet white yellow"
)
SIZES = _closed(
    "big broad compact deep enormous giant gigantic great high huge large little long low massive "
    "medium mini miniature narrow petite short skinny small tall thick thin tiny vast wide"
)
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
ANIMALS = _closed(
    "animal bear bird bull calf cat cow deer dog duck eagle elephant giraffe goat goose greyhound "
    "gull horse kitten kitty lab lamb monkey owl parrot pigeon pony poodle pup puppy retriever "
    "seagull sheep swan terrier zebra"
)
ANIMATE = ANIMALS | _closed(
    "adult athlete baby batter bicyclist biker boarder boy bride brother chef child climber cowboy "
    "crowd cyclist dad dancer daughter driver family father female gentleman girl groom guy hiker "
    "infant kayaker kid lady male man mom mother motorcyclist officer people performer person "
    "pitcher player racer rider runner sister skateboarder skater skier snowboarder soldier "
    "somebody someone son student surfer swimmer teen teenager toddler woman worker youngster"
)
