"""The tokenizer that the vocabulary and every parser share."""

import re
import unicodedata

_TOKEN = re.compile(
    r"(?P<word>(?<=[\w ])'s\b|[^\W_]+(?:-[^\W_]+|'(?!s\b)[^\W_]+|(?<=\d)[.,:]\d+)*)|\S"
)


def _matches(text: str) -> list[re.Match[str]]:
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    return list(_TOKEN.finditer(" ".join(plain.split())))


def words(text: str) -> list[str]:
    """Return lower-case words without punctuation. Hyphenated words stay whole, as in the metrics."""
    return [match[0] for match in _matches(text) if match["word"]]


def pieces(text: str) -> list[tuple[str, int]]:
    """Return the tokens for a parser: with punctuation, and split at hyphens as in treebanks.

    Each token comes with the index of its word in `words(text)`, or -1 for punctuation.
    """
    found, count = [], 0
    for match in _matches(text):
        if match["word"]:
            found += [(piece, count) for piece in re.split("(-)", match[0])]
            count += 1
        else:
            found.append((match[0], -1))
    return found
