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
ANIMATE = _closed(
    "adult animal athlete baby batter bear bicyclist biker bird boarder boy bride brother bull calf "
    "cat chef child climber cow cowboy crowd cyclist dad dancer daughter deer dog driver duck eagle "
    "elephant family father female gentleman giraffe girl goat goose greyhound groom gull guy hiker "
    "horse infant kayaker kid kitten kitty lab lady lamb male man mom monkey mother motorcyclist "
    "officer owl parrot people performer person pigeon pitcher player pony poodle pup puppy racer "
    "retriever rider runner seagull sheep sister skateboarder skater skier snowboarder soldier "
    "somebody someone son student surfer swan swimmer teen teenager terrier toddler woman worker "
    "youngster zebra"
)
