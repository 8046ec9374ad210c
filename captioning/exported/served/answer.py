"""A server's answer for one picture, and whether it is a caption, a refusal or cut off."""

import re
from dataclasses import dataclass
from typing import Any

from captioning.base.protocol import CUT, REFUSED
from captioning.datasets.keys.nested import is_cut_off, is_refusal
from captioning.datasets.records.cleaning import one_line, unwrapped

# Most models refuse in ordinary text, which the server does not mark. "I can't believe it" is no refusal.
_DECLINES = re.compile(
    r"(?:(?:(?:I'm|I am) (?:\w+ )?)?sorry|I apologi[sz]e|unfortunately|as an? (?:AI|text|language)[^,.]*)?"
    r"[,.! ]*(?:but )?"
    r"I(?: can't| cannot| can not| won't| will not|(?:'m| am) (?:unable|not able) to) (?:\w+ly )?"
    r"(?:help|assist|comply|fulfill?|describe|caption|provide|generate|create|write|identify|"
    r"analy[sz]e|process|view|do that|see (?:images|(?:the|this|an|any) (?:image|picture|photo)))\b",
    re.IGNORECASE,
)
# As in "I can't identify people, but the picture shows a man on a bike."
_DESCRIBES_ANYWAY = re.compile(
    r'\b(?:but|however)\b.*(?:[:"“]|\b(?:shows|depicts|features|I (?:can )?see)\b)', re.IGNORECASE
)


def _declines(text: str) -> bool:
    text = one_line(unwrapped(text, [])).replace("’", "'")
    found = _DECLINES.match(text)
    return found is not None and not _DESCRIBES_ANYWAY.search(text, found.end())


@dataclass(frozen=True)
class Answer:
    """The server's own words. They are judged when they are read, and cached as they came."""

    text: str = ""
    refusal: str = ""
    finish_reason: str = ""
    model: str = ""  # as the server names it, which may be a dated version of the requested model

    @property
    def is_refused(self) -> bool:
        return bool(self.refusal) or is_refusal(self.finish_reason) or _declines(self.text)

    @property
    def is_cut(self) -> bool:
        return is_cut_off(self.finish_reason) and not self.is_refused

    @property
    def caption(self) -> str:
        """Empty unless the answer is a whole caption."""
        return "" if self.is_refused or self.is_cut else self.text

    def entry(self) -> dict[str, Any]:
        """A results entry without `image_id`. A refusal is not under `caption`, where tools score it."""
        if self.is_refused:
            reason = self.refusal or self.text or self.finish_reason
            return {"caption": "", REFUSED: True, "refusal": reason}
        return {"caption": self.text, **({CUT: True} if self.is_cut else {})}
