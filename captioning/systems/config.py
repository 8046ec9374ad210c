"""A system's settings, as params.yaml has them."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from captioning.base.errors import at_least, fraction, require
from captioning.batches.lengths import Lengths, decoding_limit
from captioning.composers.planning.config import PlanConfig
from captioning.composers.rewriting.config import EditConfig
from captioning.decoding.rules import Rules
from captioning.systems.registry import DEFAULT_SEARCH, RERANKERS, SEARCHES
from captioning.systems.rerankers.base import Reranker
from captioning.systems.searches.base import SearchMethod

type Overrides = dict[str, Any]  # values that replace those of the top-level section of that name


@dataclass(frozen=True)
class DecodeConfig:
    part: Literal["test", "val"] = "test"
    max_words: int | None = None  # None, here and below, is fitted to the training captions
    keep: int = 5  # captions stored for each image
    rows: int = 500  # hypotheses in a batch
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
    beams: dict[str, int] = field(default_factory=dict)  # another beam width, by split name or kind
    self_critical: bool = False
    step: int | None = None  # decode the weights after so many steps, and not the best epoch's
    prototypes: Overrides = field(default_factory=dict)  # overrides that apply only at inference
    plan: PlanConfig | None = None
    prior_weight: float = 0  # λ, the weight with which the caption prior is subtracted
    search: str | None = None  # by default, `plan`, `edit` or `diversity` selects the search
    edit: EditConfig | None = None
    diversity: float = 0  # the diverse search's penalty for repeating a word
    seeds_on: list[str] | None = None  # the splits on which further seeds run; by default all
    options: dict[str, Any] = field(default_factory=dict)  # for a search that has no key above

    def __post_init__(self) -> None:
        at_least(1, self, "beam")
        fraction(self, "prior_weight")
        require(self.step is None or self.step > 0, "step must be at least 1")
        require(not (self.step and self.self_critical), "give step or self_critical, not both")
        require(all(width > 0 for width in self.beams.values()), "beams must be at least 1 wide")
        require(self.diversity >= 0, "diversity cannot be below 0")
        if self.rerank is not None:
            RERANKERS.check(self.rerank, "rerank")
        if self.search is not None:
            SEARCHES.check(self.search, "search")
        for search, key in _search_keys().items():
            require(
                (self.search_name == search) == bool(getattr(self, key)),
                f"{key} must be given for the search {search}, and for no other",
            )

    @property
    def search_name(self) -> str:
        implied = (name for name, key in _search_keys().items() if getattr(self, key))
        return self.search or next(implied, DEFAULT_SEARCH)

    @property
    def search_method(self) -> SearchMethod:
        return SEARCHES.find(self.search_name, "search")(self.search_name, self)

    @property
    def reranker(self) -> type[Reranker] | None:
        return RERANKERS.find(self.rerank, "rerank") if self.rerank else None

    @property
    def helpers(self) -> set[str]:
        """The kinds of stage whose outputs the search and the re-ranker read."""
        return {*self.search_method.helpers, *(self.reranker.helpers if self.reranker else ())}


def _search_keys() -> dict[str, str]:
    return {name: key for name in SEARCHES if (key := SEARCHES.find(name, "search").key)}
