"""A sentence's words, each with a first guess at its tag, from the parser and the dictionary."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby

from captioning.benchmark.prose import wording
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
LONGEST = 4  # parts of a compound
_IDIOM_OPENERS = {idiom[0] for idiom in wording.IDIOMS}


@dataclass(slots=True, eq=False)
class Word:
    text: str
    tag: (
        str  # one of VERBS or of `wording.FUNCTION_WORDS`; AUX, TO; or PART, for "a *smiling* girl"
    )
    modifies: bool = False  # the parser has it before a noun that it describes
    written: tuple[str, ...] = ()  # its parts, if it has several: "t-shirt" has the text "shirt"
    before: tuple[str, ...] = ()  # the parts before it in its phrase: "fire", in "a fire truck"
    longer: tuple[str, ...] = ()  # compounds that begin with it: "lie down", "bird of prey"

    @property
    def parts(self) -> tuple[str, ...]:
        return self.written or (self.text,)

    def spellings(self, without: "Word | None" = None) -> list[str]:
        """The word alone and each compound that it heads, with one space between parts.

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
        """Its lemma as a noun."""
        return _noun(self.text)

    @property
    def verb(self) -> str:
        """Its lemma as a verb; empty if it cannot be one."""
        return _verb(self.text) or (self.noun if self.tag == "S" else "")

    def lemma(self, pos: str) -> str:
        """Its lemma as an ADJ or a VERB."""
        return self.verb if pos == "VERB" else lexicon.lemma(self.text, "ADJ", self.text)

    @property
    def form(self) -> str:
        """Its tag as a verb; empty if it cannot be one."""
        return _form(self.text)

    @property
    def plural(self) -> bool:
        return self.text != self.noun or self.text in wording.ALWAYS_PLURAL

    @property
    def alive(self) -> bool:
        return wording.is_alive(self.noun)

    def can_be(self, pos: str) -> bool:
        known = lexicon.readings(self.text)
        return pos in known or not known


END = Word("", "END")  # stands before the first word and after the last


@cache
def _noun(text: str) -> str:
    if text in wording.ALWAYS_PLURAL:
        return text
    if known := lexicon.readings(text).get("NOUN"):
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
    known = lexicon.readings(text)
    if bases := known.get("VERB"):
        return next((base for base in bases if base in wording.ACTIONS), bases[0])
    if text.endswith("ing") and len(text) > 5 and text not in wording.NOT_PARTICIPLES:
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
    known = lexicon.readings(text)
    if text in wording.FUNCTION_WORDS:
        return wording.FUNCTION_WORDS[text]
    if text in COLOURS or (text in SIZES and pos != "ADV"):
        return "ADJ"
    if wording.is_alive(_noun(text)) and not (pos == "VERB" and _verb(text) in ("coach", "duck")):
        return "NOUN"
    if pos == "VERB" or (pos == "AUX" and _verb(text) in ("do", "get", "have")):
        return _form(text) or ("ADJ" if text.endswith("ed") or "ADJ" in known else "NOUN")
    tag = _FROM_PARSER.get(pos, "ADV")
    if tag == "ADJ" and known and "ADJ" not in known and not text.endswith(_ADJECTIVE_ENDINGS):
        return "NOUN" if "NOUN" in known else _form(text) or "ADV"
    if tag == "NOUN" and "ADJ" in known and "NOUN" not in known:
        return "ADJ"
    if tag in ("ADV", "PREP", "AUX") and _verb(text) in wording.ACTIONS:
        return _form(text)
    return tag


def _hyphenated(tokens: list[Token]) -> list[Word]:
    """A hyphenated noun or colour counts as its last part, and any other word only as a whole."""
    parts, last = tuple(token.text for token in tokens if token.text != "-"), tokens[-1]
    is_colour = all(p in COLOURS | wording.SHADES or p == "and" or p.endswith("ish") for p in parts)
    if is_colour or (parts[-1] in wording.COATED and parts[0] != "multi"):
        return [Word(part, "AND" if part == "and" else "ADJ") for part in parts]
    if parts in wording.IDIOMS:
        return [Word(*wording.IDIOMS[parts], written=parts)]
    tag, modifies = _tag(last.text, last.pos), last.dep in ("amod", "compound")
    if tag == "ING" or (tag == "NOUN" and len(parts) == 2 and parts[0] in COLOURS):
        # "rock-climbing", "a red-brick house"
        return [Word(parts[0], "NOUN"), Word(last.text, tag, last.dep == "amod")]
    # "close-up", "tug-of-war", "non-white"
    is_phrase = parts[0] == "non" or any(
        part in wording.FUNCTION_WORDS or part in ("go", "o") for part in parts[1:]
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
                if texts in wording.IDIOMS:
                    words[index : index + length] = [Word(*wording.IDIOMS[texts], written=texts)]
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
            if place >= 0 or token.text in wording.FUNCTION_WORDS
        ]
    _join_idioms(words)
    return words
