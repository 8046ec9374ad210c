"""Turn a parse into words, each with a first guess at its tag from the parser and the dictionary."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby

from captioning.benchmark.prose import word_classes
from captioning.language import lexicon
from captioning.language.lexicon import COLOURS, SIZES
from captioning.language.tree import Parse, Token

# A verb's tag is its form: "riding", "rides", "ride", and "rode" or "ridden".
VERBS = ("ING", "S", "BASE", "PAST")
_FROM_PARSER = {
    "ADJ": "ADJ",
    "ADP": "PREP",
    "AUX": "AUX",
    "DET": "DET",
    "NOUN": "NOUN",
    "NUM": "DET",
    "PROPN": "NOUN",
}
_ADJECTIVE_ENDINGS = ("al", "an", "ed", "ese", "ful", "ible", "ic", "ive", "ous", "y")
LONGEST = 4  # the most parts that a compound may have
_IDIOM_OPENERS = {idiom[0] for idiom in word_classes.IDIOMS}


@dataclass(slots=True, eq=False)
class Word:
    text: str
    # One of VERBS, a tag in FUNCTION_WORDS, AUX, TO, or PART (the participle in "a smiling girl").
    tag: str
    modifies: bool = False  # the parser attached this word to a noun as a modifier
    written: tuple[str, ...] = ()  # all parts of a compound: "t-shirt" has the text "shirt"
    before: tuple[str, ...] = ()  # the preceding parts of the phrase: "fire" in "a fire truck"
    longer: tuple[str, ...] = ()  # compounds that begin with this word: "lie down"

    @property
    def parts(self) -> tuple[str, ...]:
        return self.written or (self.text,)

    def spellings(self, without: "Word | None" = None) -> list[str]:
        """Return the word and each compound that it heads, with a space between parts.

        Compounds that include the modifier `without` are left out: a great dane is not "great".
        """
        run = (*self.before, *self.parts)[-LONGEST:]
        found = [" ".join(self.parts) if "-" in self.text else self.text]
        for start in reversed(range(len(run) - 1)):
            if without and run[start] == without.parts[-1]:
                break
            found.append(" ".join(run[start:]))
        return [*dict.fromkeys(found), *self.longer]

    @property
    def noun(self) -> str:
        """The word's lemma as a noun."""
        return _noun(self.text)

    @property
    def verb(self) -> str:
        """The word's lemma as a verb, or "" if it cannot be a verb."""
        return _verb(self.text) or (self.noun if self.tag == "S" else "")

    def lemma(self, pos: str) -> str:
        """Return the word's lemma as an ADJ or a VERB."""
        return self.verb if pos == "VERB" else lexicon.lemma(self.text, "ADJ", self.text)

    @property
    def form(self) -> str:
        """The word's verb form (one of VERBS), or "" if it cannot be a verb."""
        return _form(self.text)

    @property
    def plural(self) -> bool:
        return self.text != self.noun or self.text in word_classes.ALWAYS_PLURAL

    @property
    def alive(self) -> bool:
        return word_classes.is_alive(self.noun)

    def can_be(self, pos: str) -> bool:
        known = lexicon.possible_lemmas(self.text)
        return pos in known or not known


END = Word("", "END")  # stands before the first word and after the last


@cache
def _noun(text: str) -> str:
    if text in word_classes.ALWAYS_PLURAL:
        return text
    if known := lexicon.possible_lemmas(text).get("NOUN"):
        return known[0]
    if text == "teddies":
        return "teddy"
    if text.endswith("men"):
        return f"{text[:-3]}man"
    if text.endswith(("ches", "shes", "sses", "xes")):
        return text[:-2]
    return text if text.endswith(("ss", "us", "is")) else text.removesuffix("s") or text


@cache
def _verb(text: str) -> str:
    known = lexicon.possible_lemmas(text)
    if bases := known.get("VERB"):
        return next((base for base in bases if base in word_classes.ACTIONS), bases[0])
    if text.endswith("ing") and len(text) > 5 and text not in word_classes.NOT_PARTICIPLES:
        stem = text[:-3]  # the dictionary lacks "snowboarding" and "rollerblading"
        return f"{stem}e" if stem.endswith(("blad", "glid", "div", "skat", "chut")) else stem
    return ""


@cache
def _form(text: str) -> str:
    base = _verb(text)
    if text == base or not base:
        return "BASE" if base else ""
    return "ING" if text.endswith("ing") else "S" if text.endswith("s") else "PAST"


@cache
def _tag(text: str, pos: str) -> str:
    known = lexicon.possible_lemmas(text)
    if text in word_classes.FUNCTION_WORDS:
        return word_classes.FUNCTION_WORDS[text]
    if text in COLOURS or (text in SIZES and pos != "ADV"):
        return "ADJ"
    if word_classes.is_alive(_noun(text)) and not (
        pos == "VERB" and _verb(text) in ("coach", "duck")
    ):
        return "NOUN"
    if pos == "VERB" or (pos == "AUX" and _verb(text) in ("do", "get", "have")):
        return _form(text) or ("ADJ" if text.endswith("ed") or "ADJ" in known else "NOUN")
    tag = _FROM_PARSER.get(pos, "ADV")
    if tag == "ADJ" and known and "ADJ" not in known and not text.endswith(_ADJECTIVE_ENDINGS):
        return "NOUN" if "NOUN" in known else _form(text) or "ADV"
    if tag == "NOUN" and "ADJ" in known and "NOUN" not in known:
        return "ADJ"
    if tag in ("ADV", "PREP", "AUX") and _verb(text) in word_classes.ACTIONS:
        return _form(text)
    return tag


def _hyphenated(tokens: list[Token]) -> list[Word]:
    """A hyphenated noun or colour counts as its last part, and any other word only as a whole."""
    parts, last = tuple(token.text for token in tokens if token.text != "-"), tokens[-1]
    is_colour = all(
        p in COLOURS | word_classes.SHADES or p == "and" or p.endswith("ish") for p in parts
    )
    if is_colour or (parts[-1] in word_classes.COATED and parts[0] != "multi"):
        return [Word(part, "AND" if part == "and" else "ADJ") for part in parts]
    if parts in word_classes.IDIOMS:
        return [Word(*word_classes.IDIOMS[parts], written=parts)]
    tag, modifies = _tag(last.text, last.pos), last.dep in ("amod", "compound")
    if tag == "ING" or (tag == "NOUN" and len(parts) == 2 and parts[0] in COLOURS):
        # "rock-climbing", "a red-brick house"
        return [Word(parts[0], "NOUN"), Word(last.text, tag, last.dep == "amod")]
    # "close-up", "tug-of-war", "non-white"
    is_phrase = parts[0] == "non" or any(
        part in word_classes.FUNCTION_WORDS or part in ("go", "o") for part in parts[1:]
    )
    is_adjective = tag in ("ADJ", "PAST")
    has_head = not is_phrase and (last.text in COLOURS or not is_adjective)
    text = last.text if has_head else "-".join(parts)
    return [Word(text, "ADJ" if is_adjective else "NOUN", modifies, parts)]


def _join_idioms(words: list[Word]) -> None:
    for index, word in enumerate(words):  # the list shrinks only ahead of the index
        if word.text in _IDIOM_OPENERS:
            for length in (4, 3, 2):
                texts = tuple(other.text for other in words[index : index + length])
                if texts in word_classes.IDIOMS:
                    words[index : index + length] = [
                        Word(*word_classes.IDIOMS[texts], written=texts)
                    ]
                    break


def words_of(parse: Parse) -> list[Word]:
    words = []
    for place, pieces in groupby(parse, lambda token: token.word):
        tokens = list(pieces)
        if place >= 0 and len(tokens) > 1:
            words += _hyphenated(tokens)
            continue
        words += [
            Word(token.text, _tag(token.text, token.pos), token.dep in ("amod", "compound"))
            for token in tokens
            if place >= 0 or token.text in word_classes.FUNCTION_WORDS
        ]
    _join_idioms(words)
    return words
