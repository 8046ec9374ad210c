"""`captioning.Metric`, the base class of the built-in metrics and of plug-in metrics."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from captioning.base.errors import require
from captioning.base.parts import Part
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.measures import Measure
from captioning.evaluation.tokenizer import tokenize
from captioning.language.cache import CachedParser

type Lists = Sequence[Sequence[str]]
type Case = tuple[str, Sequence[str]]  # a caption, and its image's references
type Values = Mapping[str, Measure | ArrayLike]


@dataclass(frozen=True)
class Sample:
    """One system's captions, with their references. Each field has one entry for each image."""

    images: Sequence[str]  # their ids
    files: Sequence[str]  # their names
    ranked: Lists  # the captions, best first
    references: Lists  # empty lists where none were given
    pictures: Sequence[Path] = ()  # only if some metric needs them

    @property
    def captions(self) -> list[str]:
        return [texts[0] for texts in self.ranked]

    def take(self, rows: Sequence[int]) -> "Sample":
        members: Sequence[Any] = (
            self.images,
            self.files,
            self.ranked,
            self.references,
            self.pictures,
        )
        return Sample(*([each[row] for row in rows] if each else [] for each in members))


@dataclass(frozen=True)
class Tools:
    """The parser, the settings and the tokenizer's cache that the metrics of one scoring run share."""

    parser: CachedParser
    corenlp: str | None = None
    encoder: str | None = None
    instances: Sequence[Path] = ()
    _tokens: dict[str, str] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def tokenized(self, samples: Sequence[Sample]) -> list[Sample]:
        """The best captions and the references, as the PTB tokenizer gives them."""
        lists = (texts for sample in samples for texts in (*sample.references, sample.captions))
        with self._lock:
            new = list(dict.fromkeys(t for texts in lists for t in texts if t not in self._tokens))
            self._tokens.update(zip(new, tokenize(new), strict=True))
        references: dict[int, Lists] = {}  # a shared list of references is converted once
        for given in (sample.references for sample in samples):
            if id(given) not in references:
                found = [tuple(filter(None, map(self._tokens.get, texts))) for texts in given]
                require(
                    all(found), "an image's references hold nothing that the PTB tokenizer keeps"
                )
                references[id(given)] = found
        return [
            replace(
                sample,
                ranked=[(self._tokens[text],) for text in sample.captions],
                references=references[id(sample.references)],
            )
            for sample in samples
        ]


class Metric(Part):
    """Scores captions. Its settings are keys of `evaluate`, and reports use its scores' names."""

    lower_is_better: ClassVar[Sequence[str]] = ()  # the names of the scores for which this holds
    by_default: ClassVar[bool] = True  # `captioning score` runs the metric if its inputs are given
    needs_references: ClassVar[bool] = True
    # Run in a thread, since the metric waits for a subprocess.
    in_background: ClassVar[bool] = False

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.details: dict[str, Any] = {}  # further keys of the scores' JSON

    @classmethod
    def prepare_tools(cls, config: EvaluateConfig) -> Sequence[str]:
        """Download and check anything that scoring will need, and return its names."""
        return ()

    @abstractmethod
    def score(self, sample: Sample) -> Values:
        """Map each score's name to one number for each image. NaN leaves an image out of the mean."""

    def score_each(self, samples: Sequence[Sample]) -> Sequence[Values]:
        return [self.score(sample) for sample in samples]


class CaseMetric(Metric):
    """A metric that scores a caption only once, even if several systems give it for the same image."""

    @abstractmethod
    def score_cases(self, cases: Sequence[Case]) -> Mapping[str, Measure]: ...

    def score(self, sample: Sample) -> Values:
        return self.score_each([sample])[0]

    def score_each(self, samples: Sequence[Sample]) -> Sequence[Values]:
        if "java" in self.needs:
            samples = self.tools.tokenized(samples)
        cases: dict[Case, int] = {}
        rows: list[list[int]] = [[] for _ in samples]
        for image in range(max(len(sample.images) for sample in samples)):
            for own, sample in zip(rows, samples, strict=True):
                if image < len(sample.images):
                    case = sample.ranked[image][0], tuple(sample.references[image])
                    own.append(cases.setdefault(case, len(cases)))
        measures = self.score_cases(list(cases))
        return [{name: m.take(np.array(own)) for name, m in measures.items()} for own in rows]
