"""A system's settings, as params.yaml has them."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from captioning.base.errors import at_least, fraction, require, suggestion
from captioning.batches.lengths import Lengths, decoding_limit
from captioning.composers.planning.config import PlanConfig
from captioning.composers.rewriting.config import EditConfig
from captioning.decoding.rules import Rules
from captioning.systems.registry import RERANKERS, SEARCHES

type Overrides = dict[str, Any]  # of the shared section that has the field's name


@dataclass(frozen=True)
class DecodeConfig:
    part: Literal["test", "val"] = "test"
    max_words: int | None = None  # here and below, None follows the training captions
    keep: int = 5
    rows: int = 500
    min_words: int | None = None
    no_repeat: int | None = None

    def __post_init__(self) -> None:
        at_least(1, self, "keep", "rows")
        require(self.max_words is None or self.max_words > 0, "max_words must be at least 1")
        at_least(0, self.rules, "min_words", "no_repeat")
        require(
            not self.max_words or self.rules.min_words < self.max_words,
            "min_words must be below max_words",
        )

    def fitted(self, lengths: Lengths) -> Self:
        """Fill in the settings that follow the lengths of the training captions."""
        limit = self.max_words or decoding_limit(lengths, self.min_words or 0)
        usual = Rules.fitted(lengths, limit)._asdict()
        unset = {key: value for key, value in usual.items() if getattr(self, key) is None}
        return replace(self, max_words=limit, **unset)

    @property
    def rules(self) -> Rules:
        return Rules(self.min_words or 0, self.no_repeat or 0)

    @property
    def limit(self) -> int:
        assert self.max_words, "call `fitted` first"
        return self.max_words


@dataclass(frozen=True)
class SystemConfig:
    beam: int = 5
    rerank: str | None = None
    splits: list[str] | None = None  # names or kinds of the splits that it runs on; by default all
    beams: dict[str, int] = field(default_factory=dict)  # another width on some of those
    self_critical: bool = False
    step: int | None = None  # decode the weights after so many steps, and not the best epoch's
    prototypes: Overrides = field(default_factory=dict)  # at inference only
    plan: PlanConfig | None = None
    prior_weight: float = 0  # λ
    search: str | None = None  # by default the one that `plan`, `edit` or `diversity` is for
    edit: EditConfig | None = None
    diversity: float = 0  # what the diverse search pays for repeating a word
    seeds_on: list[str] | None = (
        None  # the splits on which it runs with further seeds; by default all
    )

    def __post_init__(self) -> None:
        at_least(1, self, "beam")
        fraction(self, "prior_weight")
        require(self.step is None or self.step > 0, "step must be at least 1")
        require(not (self.step and self.self_critical), "give step or self_critical, not both")
        require(all(width > 0 for width in self.beams.values()), "beams must be at least 1 wide")
        for key, name, known in (
            ("rerank", self.rerank, RERANKERS),
            ("search", self.search, SEARCHES),
        ):
            if name is not None:
                require(name in known, f"{key} is {name}{suggestion(name, known)}")
        require(
            (self.search_name == "composer") == bool(self.plan),
            "plan must be given for the search composer, and for no other",
        )
        require(self.diversity >= 0, "diversity cannot be below 0")
        for key, search in (("edit", "editor"), ("diversity", "diverse")):
            require(
                (self.search_name == search) == bool(getattr(self, key)),
                f"{key} must be given for the search {search}, and for no other",
            )

    @property
    def search_name(self) -> str:
        implied = {"composer": self.plan, "editor": self.edit, "diverse": self.diversity}
        return self.search or next((name for name, given in implied.items() if given), "beam")
