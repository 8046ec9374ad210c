"""English word forms and basic word lists.

Lemmas come from a dictionary, because taggers guess them badly ("riding" becomes "rid").
"""

from functools import cache


@cache
def possible_lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """Return the word's lemmas for each part of speech. An unknown word has none."""
    from lemminflect import getAllLemmas  # imported late, since it takes seconds

    found: dict[str, tuple[str, ...]] = getAllLemmas(word)
    return found


def lemma(word: str, pos: str, guess: str) -> str:
    """Return the dictionary's lemma. The parser's `guess` decides if there are several, or none."""
    known = possible_lemmas(word).get("NOUN" if pos == "PROPN" else pos, ())
    return known[0] if known and (guess not in known or guess == word) else guess


@cache
def inflections(base: str, pos: str) -> frozenset[str]:
    from lemminflect import getAllInflections, getAllInflectionsOOV

    forms = getAllInflections(base, pos) or getAllInflectionsOOV(base, pos)
    return frozenset({base}.union(*forms.values()))


def indefinite_article(word: str) -> str:
    """Choose "a" or "an" by the first letter of the word that follows."""
    return "an" if word[0] in "aeiou" else "a"


def word_list(words: str) -> frozenset[str]:
    return frozenset(words.split())


COLOURS = word_list(
    "beige black blue brown gold golden gray green grey maroon orange pink purple red silver tan "
    "teal turquoise violet white yellow"
)
SIZES = word_list(
    "big broad compact deep enormous giant gigantic great high huge large little long low massive "
    "medium mini miniature narrow petite short skinny small tall thick thin tiny vast wide"
)
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# The matcher adds rarer animals and people to these two lists, in benchmark/prose/word_classes.py.
# Adding a word here changes the repaired parses and the composers' training.
COMMON_ANIMALS = word_list(
    "animal bear bird bull calf cat cow deer dog duck eagle elephant giraffe goat goose greyhound "
    "gull horse kitten kitty lab lamb monkey owl parrot pigeon pony poodle pup puppy retriever "
    "seagull sheep swan terrier zebra"
)
ANIMATE = COMMON_ANIMALS | word_list(
    "adult athlete baby batter bicyclist biker boarder boy bride brother chef child climber cowboy "
    "crowd cyclist dad dancer daughter driver family father female gentleman girl groom guy hiker "
    "infant kayaker kid lady male man mom mother motorcyclist officer people performer person "
    "pitcher player racer rider runner sister skateboarder skater skier snowboarder soldier "
    "somebody someone son student surfer swimmer teen teenager toddler woman worker youngster"
)
