"""The table of the words that counted for each pair, so that a reader can check what was measured."""

from collections.abc import Mapping

from captioning.benchmark.matching import WordCounts
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import COUNTED_WORDS
from captioning.reporting.tables import ReportTable, TableCell


def _listed(counts: WordCounts) -> str:
    """Format the counts as "dog 40, puppy 3; small 30, little 13"."""
    lists = (", ".join(f"{word} {n:,}" for word, n in own.items()) for own in counts.values())
    return "; ".join(filter(None, lists)) or "none"


def words_table(scores: Scores, systems: Mapping[str, Scores]) -> ReportTable:
    """A row for each pair: the synonyms used in the references, and in each system's captions."""
    rows: list[list[TableCell]] = [
        [
            target,
            _listed(counts["references"]),
            *(_listed(own.details[COUNTED_WORDS][target]["captions"]) for own in systems.values()),
        ]
        for target, counts in scores.details.get(COUNTED_WORDS, {}).items()
    ]
    header = ["Pair", "Words that counted in the references", *(f"In {name}" for name in systems)]
    caption = "The words that counted for each pair, and in how many captions."
    return ReportTable(caption, header, rows, labels=len(header))
