"""The settings of the `diagnose` stage."""

from dataclasses import dataclass, field

from captioning.base.errors import at_least


@dataclass(frozen=True)
class DiagnoseConfig:
    samples: int = 8  # captions that are sampled for each image; 0 leaves the stage out
    images: int = 200  # the most per pair that show it, and the most with each of its words alone
    # The rows that are also given prototypes with both words of each pair, as a control.
    both_words: list[str] = field(default_factory=lambda: ["analogy", "analogy_cover"])

    def __post_init__(self) -> None:
        at_least(0, self, "samples")
        at_least(1, self, "images")
