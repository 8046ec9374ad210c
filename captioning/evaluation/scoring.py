"""Every metric for one or more systems. The command, the Python API and the pipeline all end here."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, get_args

from captioning.base.errors import at_least, require, some
from captioning.benchmark.concepts import Target
from captioning.evaluation import overlap
from captioning.evaluation.diversity import diversity
from captioning.evaluation.estimates import Bootstrap, Measure
from captioning.evaluation.files import ByImage
from captioning.evaluation.graphs import graph_f
from captioning.evaluation.hits import concept_hits
from captioning.evaluation.java import java_version
from captioning.evaluation.recall import count_saying, recall
from captioning.evaluation.scores import Scores
from captioning.evaluation.spice import prepare_spice, spice
from captioning.evaluation.word_counts import word_counts
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.scene_graph import scene_graph
from captioning.language.tokens import words

log = logging.getLogger(__name__)

Metric = Literal["bleu", "meteor", "rouge", "cider", "spice", "graph", "recall", "diversity"]
METRICS: tuple[Metric, ...] = get_args(Metric)
TOKENIZED = {"bleu", "meteor", "rouge", "cider", "spice"}
IN_PYTHON = {"bleu": overlap.bleu, "rouge": overlap.rouge, "cider": overlap.cider}

type Lists = Sequence[Sequence[str]]  # the captions of each image
type Measures = list[dict[str, Measure]]  # for each system


@dataclass(frozen=True)
class EvaluateConfig:
    metrics: list[Metric] = field(default_factory=lambda: [m for m in METRICS if m != "spice"])
    top: int = 5
    corenlp: str | None = None

    def __post_init__(self) -> None:
        at_least(1, self, "top")
        require(self.metrics, "metrics must name at least one metric")

    def check_tools(self) -> None:
        if "spice" in self.metrics:
            prepare_spice(self.corenlp)
        elif needing := sorted(TOKENIZED.intersection(self.metrics)):
            java_version(f"scoring with {', '.join(needing)}")


@dataclass(frozen=True)
class Analyses:
    """What only the pipeline knows of its systems, for the papers' further tables."""

    prototypes: Mapping[str, ByImage]  # for each system that has them, their captions
    word_lists: Mapping[str, Sequence[str]]


def _images(systems: Mapping[str, ByImage], references: ByImage) -> list[str]:
    (first, images), *others = systems.items()
    for name, results in others:
        odd = sorted(images.keys() ^ results.keys())
        require(
            not odd, f"{first} and {name} must caption the same images; only one has {some(odd)}"
        )
    unknown = [image for image in images if not any(map(words, references.get(image, ())))]
    require(
        not unknown,
        f"{first}: the references have no caption for {len(unknown)} of its images: {some(unknown)}",
    )
    return sorted(images, key=lambda image: (len(image), image))


def _warn(name: str, ranked: Lists, config: EvaluateConfig, has_targets: bool) -> None:
    if len(ranked) == 1 and "cider" in config.metrics:
        log.warning(
            "CIDEr is 0 for a single image: it weighs n-grams by how few of the scored images have them"
        )
    if empty := sum(not words(captions[0]) for captions in ranked):
        log.warning("%s: %d of the captions are empty, and score 0", name, empty)
    ranks = "diversity" in config.metrics or ("recall" in config.metrics and has_targets)
    if ranks and (short := sum(len(captions) < config.top for captions in ranked)):
        log.warning("%s: %d images have fewer than %d captions", name, short, config.top)


def _cases(systems: Sequence[Lists], references: Lists) -> list[list[overlap.Case]]:
    texts = [text for captions in references for text in captions]
    texts += [captions[0] for ranked in systems for captions in ranked]
    tokenized: Iterator[str] = iter(overlap.tokenize(texts))
    truths = [list(filter(None, islice(tokenized, len(captions)))) for captions in references]
    require(all(truths), "an image's references hold nothing that the PTB tokenizer keeps")
    return [[(next(tokenized), truth) for truth in truths] for _ in systems]


def _graphs(systems: Sequence[Lists], references: Lists, parser: CachedParser) -> Measures:
    texts: Iterable[str] = [
        *(text for captions in references for text in captions),
        *(captions[0] for ranked in systems for captions in ranked),
    ]
    facts = {text: scene_graph(parse).facts for text, parse in parser(texts).items()}
    truths = [[fact for text in captions for fact in facts[text]] for captions in references]
    return [
        graph_f(
            [(facts[captions[0]], truth) for captions, truth in zip(ranked, truths, strict=True)]
        )
        for ranked in systems
    ]


def score_systems(
    systems: Mapping[str, ByImage],
    references: ByImage,
    targets: Sequence[Target],
    config: EvaluateConfig,
    parse: ParseConfig,
    seed: int = 0,
    analyses: Analyses | None = None,
) -> dict[str, Scores]:
    """Score systems on the same images and the same bootstrap draws, so that differences pair up."""
    images = _images(systems, references)
    truths = [references[image] for image in images]
    ranked = [[results[image][: config.top] for image in images] for results in systems.values()]
    for name, lists in zip(systems, ranked, strict=True):
        if not analyses:  # the pipeline's greedy systems have one caption by design
            _warn(name, lists, config, bool(targets))
    wanted, parser = set(config.metrics), CachedParser(parse)
    found: dict[str, Measures] = {}
    more: Measures = [
        word_counts([captions[0] for captions in lists], analyses.word_lists) if analyses else {}
        for lists in ranked
    ]
    pairs: list[dict[str, dict[str, int]]] = [{} for _ in systems]
    with ThreadPoolExecutor() as pool:  # the JVMs work while Python does
        running = {}
        if wanted & TOKENIZED:
            cases = _cases(ranked, truths)
            if "meteor" in wanted:
                running["meteor"] = pool.submit(overlap.meteor, cases)
            if "spice" in wanted:
                running["spice"] = pool.submit(spice, cases, config.corenlp)
            for name in wanted & IN_PYTHON.keys():
                found[name] = [IN_PYTHON[name](system) for system in cases]
        if "graph" in wanted:
            found["graph"] = _graphs(ranked, truths, parser)
        if "diversity" in wanted:
            found["diversity"] = [diversity(lists) for lists in ranked]
        if "recall" in wanted and targets:
            matching = count_saying(truths, targets, parser)
            if absent := [t.name for t, n in zip(targets, matching.any(0), strict=True) if not n]:
                log.warning("no reference says %s, so recall leaves that out", some(absent))
            said = [count_saying(lists, targets, parser) for lists in ranked]
            found["recall"] = [recall(counts, matching, targets, config.top) for counts in said]
            for name, lists, further in zip(systems, ranked, more, strict=True):
                if analyses:
                    best = count_saying([captions[:1] for captions in lists], targets, parser)
                    further |= recall(best, matching, targets, 1)
                if analyses and (given := analyses.prototypes.get(name)):
                    further |= concept_hits([given[i] for i in images], matching > 0, targets)
            for counts, own in zip(said, pairs, strict=True):
                for target, there, hit in zip(targets, matching.T > 0, counts.T > 0, strict=True):
                    own[target.name] = {
                        "images": int(there.sum()),
                        "hits": int((there & hit).sum()),
                    }
        found |= {name: job.result() for name, job in running.items()}
    bootstrap = Bootstrap(len(images), seed)
    scores = {}
    for index, name in enumerate(systems):
        measures = {k: v for m in METRICS if m in found for k, v in found[m][index].items()}
        measures |= more[index]
        scores[name] = Scores(
            len(images), {k: bootstrap(v) for k, v in measures.items()}, pairs[index]
        )
    return scores
