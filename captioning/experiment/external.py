"""An entry under `outside` in params.yaml: a system that the library does not train."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from captioning.base.errors import at_least, require
from captioning.base.settings import load_settings
from captioning.experiment.conditions import seeds_of
from captioning.store.layout import JOIN, SplitFiles


@dataclass(frozen=True)
class ExternalConfig:
    model: str | None = None  # a captioner's name on the Hub, or its folder
    results: str | None = None  # or a file of its captions; {split} and {seed} are filled in
    command: str | None = None  # or a trainer that writes such a file
    code: list[str] = field(default_factory=list)  # further files and folders that it reads
    seeds_on: list[str] | None = None  # the splits on which it has further seeds; by default all
    splits: list[str] | None = None
    sample: int | None = None  # caption only so many of the evaluation side's images
    matching: Literal["benchmark", "prose"] | None = None  # by default, as `evaluate` has it
    prompt: str | None = None
    top: int = 1
    max_tokens: int = 64
    tiles: bool = False
    revision: str | None = None  # a commit, tag or branch on the Hub
    # How its captions are read, as in `captioning score`.
    raw: bool = False
    keep_cut: bool = False
    image_key: str | None = None
    caption_key: str | None = None
    text_files: Literal["lines", "whole"] | None = None
    questions: str | None = None
    trust_ids: bool = False

    def __post_init__(self) -> None:
        given = [source for source in (self.model, self.results, self.command) if source]
        require(len(given) == 1, "give one of model, results and command")
        require(self.command or not self.code, "code is for a command")
        require(
            not self.command or any("{results}" in word for word in shlex.split(self.command)),
            "command needs {results}, which stands for the file that it must write",
        )
        require(not (self.sample and self.has_seeds), "a row with seeds is scored on all images")
        require(self.sample is None or self.sample > 1, "sample must be at least 2")
        of_file = self.image_key or self.caption_key or self.text_files or self.questions
        require(
            not (self.model and of_file),
            "image_key, caption_key, text_files and questions are for results, not for a model",
        )
        at_least(1, self, "top", "max_tokens")

    @property
    def has_seeds(self) -> bool:
        return bool(self.command) or "{seed}" in (self.results or "")

    def runs_on(self, split: str, kind: str) -> bool:
        return self.splits is None or not {split, kind}.isdisjoint(self.splits)


def external_on(params: Mapping[str, Any], split: str) -> dict[str, ExternalConfig]:
    entries = load_settings(dict[str, ExternalConfig], params.get("outside") or {}, "outside")
    return {n: e for n, e in entries.items() if e.runs_on(split, params["splits"][split]["kind"])}


def external_runs(
    params: Mapping[str, Any], split: str, entry: ExternalConfig
) -> dict[int, SplitFiles]:
    """By seed, the first one first: where the entry's captions are kept."""
    first, *further = seeds_of(params, split)
    labels = {split, params["splits"][split]["kind"]}
    if not entry.has_seeds or not (entry.seeds_on is None or labels & set(entry.seeds_on)):
        further = []
    return {first: SplitFiles(split)} | {n: SplitFiles(f"{split}{JOIN}{n}") for n in further}
