"""GraphF: an F-score over scene-graph tuples from this project's parses. It needs no Java.

It follows the idea of SPICE with another parser, so its figures are not SPICE's.
"""

import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from captioning.evaluation.java import bundled
from captioning.evaluation.measures import Measure, mean
from captioning.evaluation.metric import Case, CaseMetric
from captioning.language import lexicon
from captioning.language.scene_graph import Fact, scene_graph

type Meaning = tuple[frozenset[str], ...]  # for each part of a fact: its word, and its synsets

CATEGORIES: dict[str, Callable[[Fact], bool]] = {
    "GraphF": lambda fact: True,
    "GraphF_object": lambda fact: len(fact) == 1,
    "GraphF_attribute": lambda fact: len(fact) == 2,
    "GraphF_relation": lambda fact: len(fact) == 3,
    "GraphF_colour": lambda fact: len(fact) == 2 and fact[1] in lexicon.COLOURS,
    "GraphF_count": lambda fact: len(fact) == 2 and fact[1] in lexicon.NUMBERS,
    "GraphF_size": lambda fact: len(fact) == 2 and fact[1] in lexicon.SIZES,
}


@cache
def _wordnet() -> dict[str, str]:
    """WordNet's synsets for each lemma, from the copy in METEOR's jar (a zip file)."""
    with zipfile.ZipFile(bundled("meteor", "meteor-1.5.jar")) as jar:
        lines = jar.read("synonym/english.synsets").decode().splitlines()
    return dict(zip(lines[::2], lines[1::2], strict=True))


@cache
def senses(word: str) -> frozenset[str]:
    return frozenset([word, *_wordnet().get(word.replace(" ", "_"), "").split()])


def _alike(one: Meaning, other: Meaning) -> bool:
    return len(one) == len(other) and not any(map(frozenset.isdisjoint, one, other))


def _merged(facts: Iterable[Fact]) -> dict[Fact, Meaning]:
    """Merge facts that are synonyms. The fact that is kept gets the senses of all of them."""
    kept: dict[Fact, Meaning] = {}
    for fact in dict.fromkeys(facts):
        meaning = tuple(map(senses, fact))
        twin = next((other for other in kept if _alike(meaning, kept[other])), fact)
        kept[twin] = tuple(map(frozenset.union, meaning, kept.get(twin, meaning)))
    return kept


def f_scores(caption: Iterable[Fact], references: Iterable[Fact]) -> list[float]:
    """Return an F-score for each of CATEGORIES, or NaN for a category that the references lack."""
    said, true = _merged(caption), _merged(references)
    scores = []
    for name, counts in CATEGORIES.items():
        ours, theirs = ([m for fact, m in side.items() if counts(fact)] for side in (said, true))
        matched = min(sum(any(_alike(a, b) for b in theirs) for a in ours), len(theirs))
        undefined = 0.0 if name == "GraphF" else np.nan
        scores.append(2 * matched / (len(ours) + len(theirs)) if theirs else undefined)
    return scores


class GraphF(CaseMetric):
    needs = ("parser", "english")
    by_default = False

    def score_cases(self, cases: Sequence[Case]) -> Mapping[str, Measure]:
        texts = (text for caption, references in cases for text in (*references, caption))
        facts = {text: scene_graph(parse).facts for text, parse in self.tools.parser.each(texts)}
        rows = np.array(
            [
                f_scores(facts[caption], (fact for text in references for fact in facts[text]))
                for caption, references in cases
            ]
        )
        return {name: mean(column) for name, column in zip(CATEGORIES, rows.T, strict=True)}
