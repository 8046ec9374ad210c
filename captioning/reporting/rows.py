"""Describe each row of a report, and give it a readable name."""

import re
from dataclasses import dataclass, field
from typing import Literal

from captioning.base.plugins import is_plugin

NAMES = {
    "blind": "Ignores the picture",
    "people": "People",
    "updown": "UpDown",
    "butr": "UR",
    "analogy": "RAC",
    "analogy_transformer": "RAC transformer",
    "modules": "CNM",
    "transformer": "Transformer",
    "lm": "Language model",
    "composer": "Composer",
    "composer_first": "Composer-first",
    "composer_learned": "Learned composer",
    "composer_mbr": "Learned composer, MBR",
}
# Readable forms of a key's suffix, or of a variant's name.
ENDINGS = {
    "rank": "re-ranked",
    "rl": "self-critical",
    "diverse": "diverse beam",
    "mbr": "MBR",
    "debiased": "against the prior",
    "random": "random prototypes",
    "random_retrieved": "random prototypes in training",
    "given_random": "random prototypes at inference",
    "given_vse": "a VSE's prototypes at inference",
    "cover": "prototypes from the whole pool",
    "mean": "mean pooling",
    "clip": "CLIP's prototypes",
    "vse": "a VSE's prototypes",
    "noisy_or": "one noisy-or",
    "scratch": "from random weights",
    "composing": "trained to compose",
    "seen": "pairs left in",
    "half": "half the data",
    "quarter": "a quarter of the data",
}
ABLATIONS, THRESHOLDS = "composer_first_", "composer_first_at_"
ORACLE = "oracle"  # a row with this in its key reads the references, so it is never ranked


def ending(text: str) -> str:
    if counts := re.fullmatch(r"k(\d+)(?:_(\d+))?", text):
        return f"K = {counts[1]}, then {counts[2]}" if counts[2] else f"K = {counts[1]}"
    return ENDINGS.get(text, text.replace("_", " "))


def readable(system: str, architecture: str | None = None) -> str:
    """A system's display name. A plug-in is named after its class, whatever its key."""
    if architecture and is_plugin(architecture):
        own = architecture.partition(":")[2]
        return own if own.lower() == system else f"{own}, {system.replace('_', ' ')}"
    start = max(
        (name for name in NAMES if f"{system}_".startswith(f"{name}_")), key=len, default=""
    )
    if not start:
        return system[:1].upper() + system[1:].replace("_", " ")
    rest = ending(system[len(start) + 1 :])
    return f"{NAMES[start]}, {rest}" if rest else NAMES[start]


@dataclass(frozen=True)
class ReportRow:
    key: str
    name: str
    role: Literal["system", "scale", "outside"] = "system"
    system: str | None = None  # the system's key in params.yaml, without a variant's suffix
    model: str | None = None
    variant: str | None = None
    seeds: list[int] = field(default_factory=list)
    open: bool | None = None
    open_because: list[str] = field(default_factory=list)
    captions: str | None = None  # its results file, at the first seed
    self_critical: bool = False
    reranked: bool = False
    step: int | None = None  # the training step, for a row that uses an earlier checkpoint
    single: bool = False  # one caption per image, so no R@5
    sample: bool = False  # scored on a sample of the images, so shown in its own table
    rule: str | None = None  # the rule that matched pairs in its captions, if recorded
    notes: list[str] = field(default_factory=list)  # how an external system's captions were made
    words: float | None = None  # the mean length of its first captions

    @property
    def network(self) -> tuple[str, str | None, bool] | None:
        """A key that identifies the row's trained model. Rows that share a model have equal keys."""
        return (self.model, self.variant, self.self_critical) if self.model else None

    @property
    def is_yardstick(self) -> bool:
        """True for `people` and `blind`, which are not trained systems and get no verdict."""
        return self.role == "scale" and not self.model

    @property
    def is_ablation(self) -> bool:
        """Whether the row is an ablation of Composer-first, which `composer.md` shows."""
        return (self.system or "").startswith(ABLATIONS)

    @property
    def competes(self) -> bool:
        """Whether the summary may call this row the best system."""
        aside = self.sample or self.is_ablation or self.step or ORACLE in self.key
        return not (self.role == "scale" or aside)

    @property
    def mark(self) -> str:
        if (self.key, self.role) == ("people", "scale"):
            return "–"
        return {True: "open", False: "closed", None: "unknown"}[self.open]
