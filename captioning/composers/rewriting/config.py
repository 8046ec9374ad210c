"""The settings under a system's `edit` key."""

from dataclasses import dataclass, field
from typing import Literal

from captioning.base.errors import fraction


@dataclass(frozen=True)
class EditConfig:
    threshold: float = 0.2  # a word is inserted only if its probability is higher than this
    without: list[Literal["text", "probes", "adjectives", "verbs", "subject"]] = field(
        default_factory=list
    )

    def __post_init__(self) -> None:
        fraction(self, "threshold")

    @property
    def left_out(self) -> str:
        """Input features to leave out of the classifier, for ablations."""
        return " ".join(name for name in ("probes", "text") if name in self.without)
