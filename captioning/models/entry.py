"""One entry under `models` in params.yaml: an architecture, and the systems decoded from it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from captioning.errors import at_least, fraction, require
from captioning.settings import load_settings

type Overrides = dict[str, Any]  # of the shared section that has the field's name


@dataclass(frozen=True)
class PlanConfig:
    plans: int = 4
    pair_weight: float = 0.0  # of a pair's own count in training, against its two words' counts
    least: float = 0.02  # a binding's share, below which a plan leaves it out
    lead: bool = False  # put the first plan before the unplanned caption

    def __post_init__(self) -> None:
        at_least(1, self, "plans")
        fraction(self, "pair_weight", "least")


@dataclass(frozen=True)
class SystemConfig:
    beam: int = 5
    rerank: Literal["embed", "vse", "own"] | None = None
    splits: list[str] | None = None  # names or kinds of the splits that it runs on; by default all
    beams: dict[str, int] = field(default_factory=dict)  # another width on some of those
    self_critical: bool = False
    prototypes: Overrides = field(default_factory=dict)  # at inference only
    plan: PlanConfig | None = None
    prior_weight: float = 0  # λ

    def __post_init__(self) -> None:
        at_least(1, self, "beam")
        fraction(self, "prior_weight")
        require(all(width > 0 for width in self.beams.values()), "beams must be at least 1 wide")


@dataclass(frozen=True)
class ModelConfig:
    architecture: str
    systems: dict[str, SystemConfig]
    options: dict[str, Any] = field(default_factory=dict)
    network: Overrides = field(default_factory=dict)
    prototypes: Overrides = field(default_factory=dict)
    train: Overrides = field(default_factory=dict)
    self_critical: Overrides = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.systems, "systems must name at least one system")

    @property
    def kind(self) -> Any:
        # Imported here, with torch, which reports and idle stages do without.
        from captioning.models.registry import architecture

        return architecture(self.architecture)

    def typed_options(self, where: str = "options") -> Any:
        return load_settings(self.kind.Options, self.options, where)
