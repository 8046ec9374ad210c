"""Split a text, which may be Markdown, or a stored parse into plain sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator

from captioning.language.tokens import pieces
from captioning.language.tree import ROOT, Parse, Token

CLOSING_MARKS = frozenset(".,;:!?")
EMPHASIS_MARKS = frozenset("*_`")
_OPENERS = "A|An|The|It|Its|He|She|They|His|Her|Their|There|This|These|Two|In|On"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[’‘]", "'"),
        (r"!?\[([^][]*)\]\([^()]*\)", r"\1"),  # a link
        (r"<(?:br|/?(?:p|li|h\d|t[dh]))\s?/?>", "\n"),
        (r"</?(?:b|i|em|strong|u|ul|ol)>", ""),
        (r"(?<=[a-z]) - (?=[a-z])", ", "),  # a dash; a list item would start with a capital
        (r"(?<!\S)(?:[-+*•>]|#{1,6}|\d{1,2}[.)]|[-=_*]{3,})(?!\S)|\||```\w*", "\n"),
        (r"(?<=\w) (?=\*\*[A-Z][^*]{0,40}(?::\*\*|\*\*:))", "\n"),  # a bold label
        (r"[*`\"“”]|(?<![^\W_])_+|_+(?![^\W_])", ""),
        (r"(?i) (n't|'s|'re)\b", r"\1"),  # Flickr8k writes "does n't"
        (r"(?i)\b(at|by|from|in|of|on|over|to|with|[a-z]+ing) it's\b", r"\1 its"),
        (r"(?i)\bcan(?:'t|not)\b", "can not"),
        (r"(?i)\bwon't\b", "will not"),
        (r"(?i)n't\b", " not"),
        (r"(?i)\b(it|he|she|there|that|who)'s\b", r"\1 is"),
        (r"(?i)'re\b", " are"),
        (r"(?i)\b(e\.g|i\.e|mrs?|ms|dr|st|vs|approx)\.", r"\1"),
        (r"([.!?]+)(?:\s+|(?=[A-Z][a-z ]))|[:;](?!\d)", r"\1\n"),
        (rf"(?<=[a-z]) (?=(?:{_OPENERS}) [a-z])", "\n"),  # where a heading or an item ended
    )
]


def sentences(text: str) -> list[str]:
    """Split a text into sentences, and drop the questions.

    A Markdown heading, list item, table cell or label counts as a sentence, even if the text's line
    breaks were replaced by spaces.
    """
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if re.search(r"[^\W\d_]", line) and not line.endswith("?")]


def _text(parse: Parse) -> str:
    parts, last_word = [], -1
    for token in parse:
        if token.text not in EMPHASIS_MARKS:
            is_joined = token.text in CLOSING_MARKS or 0 <= token.word == last_word
            parts.append(token.text if is_joined else f" {token.text}")
        last_word = token.word
    return "".join(parts)


def split_parse(parse: Parse) -> Iterator[Parse]:
    """Split the parse of a whole caption into one parse for each sentence.

    The tokens keep their tags but lose their heads, which `find_pairs` does not read.
    """
    unread = defaultdict(list)
    for token in reversed(parse):
        unread[token.text].append(token)
    for sentence in sentences(_text(parse)):
        tokens = []
        for text, word in pieces(sentence):
            # A word that the parse lacks comes from a contraction, as "does" from "doesn't".
            stored = (
                unread[text].pop() if unread[text] else Token(text, text, "AUX", ROOT, "", word)
            )
            tokens.append(Token(text, stored.lemma, stored.pos, ROOT, stored.dep, word))
        yield tokens
