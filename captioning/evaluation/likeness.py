"""The metrics that hold one caption against its image's references, for many systems at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from captioning.base.errors import require
from captioning.evaluation import overlap
from captioning.evaluation.config import METRICS, TOKENIZED, EvaluateConfig
from captioning.evaluation.estimates import Measure
from captioning.evaluation.graphs import graph_f
from captioning.evaluation.overlap import Case
from captioning.evaluation.spice import spice
from captioning.language.cache import CachedParser

type Lists = Sequence[Sequence[str]]
type Found = list[list[dict[str, Measure]]]  # for each trial, for each system


@dataclass(frozen=True)
class Trial:
    references: Lists  # for each image
    systems: Lists  # for each system, its caption of each image


def _tokenized(trials: Sequence[Trial]) -> list[Trial]:
    lists = (texts for trial in trials for texts in (*trial.references, *trial.systems))
    distinct = list(dict.fromkeys(text for texts in lists for text in texts))
    tokens = dict(zip(distinct, overlap.tokenize(distinct), strict=True))
    found = [
        Trial(
            [tuple(filter(None, map(tokens.get, texts))) for texts in trial.references],
            [[tokens[text] for text in texts] for texts in trial.systems],
        )
        for trial in trials
    ]
    require(
        all(all(trial.references) for trial in found),
        "an image's references hold nothing that the PTB tokenizer keeps",
    )
    return found


def _once(metric: Callable[[Sequence[Case]], dict[str, Measure]], trials: Sequence[Trial]) -> Found:
    """Score a caption once, however many systems give it to the same image."""
    cases: dict[Case, int] = {}
    rows = [
        [
            [cases.setdefault((texts[image], truths), len(cases)) for texts in trial.systems]
            for image, truths in enumerate(map(tuple, trial.references))
        ]
        for trial in trials
    ]
    measures = metric(list(cases))
    return [
        [{name: m.take(own) for name, m in measures.items()} for own in np.transpose(table)]
        for table in rows
    ]


def likeness(trials: Sequence[Trial], config: EvaluateConfig, parser: CachedParser) -> Found:
    """One JVM serves all trials: METEOR's takes many seconds to load its paraphrases."""
    wanted = set(config.metrics)
    tokenized = _tokenized(trials) if wanted & TOKENIZED else []
    in_java = {"meteor": overlap.meteor, "spice": lambda cases: spice(cases, config.corenlp)}
    found: dict[str, Found] = {}
    with ThreadPoolExecutor() as pool:  # the JVMs work while Python does
        jobs = {m: pool.submit(_once, f, tokenized) for m, f in in_java.items() if m in wanted}
        if "cider" in wanted:
            found["cider"] = [overlap.cider(t.systems, t.references) for t in tokenized]
        for name, metric in (("bleu", overlap.bleu), ("rouge", overlap.rouge)):
            if name in wanted:
                found[name] = _once(metric, tokenized)
        if "graph" in wanted:
            found["graph"] = _once(lambda cases: graph_f(cases, parser), trials)
        found |= {name: job.result() for name, job in jobs.items()}
    return [
        [
            {k: v for m in METRICS if m in found for k, v in found[m][index][system].items()}
            for system in range(len(trial.systems))
        ]
        for index, trial in enumerate(trials)
    ]
