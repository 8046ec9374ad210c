"""The one tokenizer: for the vocabulary, and for every parser."""

import re
import unicodedata

_TOKEN = re.compile(
    r"(?P<word>(?<=[\w ])'s\b|[^\W_]+(?:-[^\W_]+|'(?!s\b)[^\W_]+|(?<=\d)[.,:]\d+)*)|\S"
)


def _matches(text: str) -> list[re.Match[str]]:
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    return list(_TOKEN.finditer(" ".join(plain.split())))


def words(text: str) -> list[str]:
    """Lower-case words without punctuation. Hyphenated words stay whole, as the metrics have them."""
    return [match[0] for match in _matches(text) if match["word"]]


def pieces(text: str) -> list[tuple[str, int]]:
    """What a parser reads: punctuation too, and words cut at hyphens, as treebanks have them.

    Each piece comes with its place in `words(text)`, or -1 for punctuation.
    """
    found, count = [], 0
    for match in _matches(text):
        if match["word"]:
            found += [(piece, count) for piece in re.split("(-)", match[0])]
            count += 1
        else:
            found.append((match[0], -1))
    return found
