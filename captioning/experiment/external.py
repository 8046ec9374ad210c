"""An entry under `outside` in params.yaml: a system that was trained elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from captioning.base.errors import at_least, require
from captioning.base.settings import load_settings


@dataclass(frozen=True)
class ExternalConfig:
    model: str | None = None  # a captioner's name on the Hub, or its folder
    results: str | None = None  # or a file of its captions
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
        require(bool(self.model) != bool(self.results), "give either model or results")
        require(self.sample is None or self.sample > 1, "sample must be at least 2")
        of_file = self.image_key or self.caption_key or self.text_files or self.questions
        require(
            self.results or not of_file,
            "image_key, caption_key, text_files and questions are for results, not for a model",
        )
        at_least(1, self, "top", "max_tokens")


def external_on(params: Mapping[str, Any], split: str) -> dict[str, ExternalConfig]:
    entries = load_settings(dict[str, ExternalConfig], params.get("outside") or {}, "outside")
    labels = {split, params["splits"][split]["kind"]}
    return {n: e for n, e in entries.items() if e.splits is None or labels & set(e.splits)}
