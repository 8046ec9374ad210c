"""Look up the lemma and the category of a word that no concept file lists."""

import re

from captioning.language import lexicon

WORD = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+)*")
OTHER_VERB = "other"  # the dictionary does not say whether a verb takes an object


def is_in_dictionary(word: str) -> bool:
    return all(lexicon.possible_lemmas(part) for part in re.split("[ -]", word))


def base_form(word: str, pos: str) -> str | None:
    """Return the word's lemma as this part of speech, or None if the word cannot have it.

    A word that the dictionary lacks may have any part of speech. Nouns and past participles count
    as adjectives too, as in "a brick wall" and "a parked car".
    """
    known = lexicon.possible_lemmas(word)
    if not known or word in known.get(pos, ()):
        return word
    if pos in known:
        return known[pos][0]
    describes = word in known.get("NOUN", ()) or word.endswith("ed")
    return word if pos == "ADJ" and describes else None


def category_of(word: str, pos: str) -> str:
    if pos == "NOUN":
        return "animate" if word in lexicon.ANIMATE else "inanimate"
    if pos == "VERB":
        return OTHER_VERB
    return "colour" if word in lexicon.COLOURS else "size" if word in lexicon.SIZES else "quality"
