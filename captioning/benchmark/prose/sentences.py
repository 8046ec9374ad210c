"""From Markdown to plain sentences. Its line breaks may have become spaces."""

import re

_OPENERS = "A|An|The|It|Its|He|She|They|His|Her|Their|There|This|These|Two|In|On"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[’‘]", "'"),
        (r"!?\[([^][]*)\]\([^()]*\)", r"\1"),  # a link
        (r"<(?:br|/?(?:p|li|h\d|t[dh]))\s?/?>", "\n"),
        (r"</?(?:b|i|em|strong|u|ul|ol)>", ""),
        (r"(?<=[a-z]) - (?=[a-z])", ", "),  # a dash, where a list's item would have a capital
        (r"(?<!\S)(?:[-+*•>]|#{1,6}|\d{1,2}[.)]|[-=_*]{3,})(?!\S)|\||```\w*", "\n"),
        (r"(?<=\w) (?=\*\*[A-Z][^*]{0,40}(?::\*\*|\*\*:))", "\n"),  # a bold label
        (r"[*`\"“”]|(?<![^\W_])_+|_+(?![^\W_])", ""),
        (r"(?i) (n't|'s|'re)\b", r"\1"),  # as Flickr8k spaces them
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
    """A heading, an item, a cell and a label each count as one. Questions are left out."""
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if re.search(r"[^\W\d_]", line) and not line.endswith("?")]
