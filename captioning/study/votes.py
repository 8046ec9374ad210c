"""Votes, from the page's files or Mechanical Turk's results, and the paper's way to tally them."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np

from captioning.base.errors import CaptioningError, require
from captioning.base.textfiles import read_text
from captioning.evaluation.estimates import Bootstrap, Measure
from captioning.study.design import SUBSETS, Study

ANSWERS = ("1", "2", "good", "bad")
OPTIONS = ("a", "b", "equally_good", "equally_bad")
HEADERS = (("rater", "item", "answer"), ("workerid", "input.item", "answer.answer"))
TITLE_LINES = 30

type Votes = dict[tuple[str, str], str]  # by item and rater


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    text = read_text(path)
    for separator, header in product(",;\t|", HEADERS):
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = ([cell.strip().lower() for cell in row] for row in reader)
        try:
            names = next(
                (row for row in islice(rows, TITLE_LINES) if set(header) <= set(row)), None
            )
            for row in rows if names else ():
                cells = dict(zip(names or (), row, strict=False))
                if any(row) and row != names and cells.get("assignmentstatus") != "rejected":
                    yield (
                        f"{path}, line {reader.line_num}",
                        [cells.get(name, "") for name in header],
                    )
        except csv.Error as error:
            raise CaptioningError(f"{path}, line {reader.line_num}: {error}") from None
        if names:
            return
    raise CaptioningError(
        f"{path} has no header with rater, item and answer, nor Mechanical Turk's WorkerId, "
        "Input.item and Answer.answer"
    )


def read_votes(study: Study, paths: Iterable[Path]) -> Votes:
    """A vote that is given twice counts once. Rejected assignments are left out."""
    votes: Votes = {}
    for path in paths:
        for place, (rater, item, answer) in _rows(path):
            require(rater, f"{place}: the rater is missing")
            require(item in study.items, f"{place}: {item!r:.40} is no item of this study")
            require(
                answer in ANSWERS,
                f"{place}: the answer is {answer!r:.40}, not one of {', '.join(ANSWERS)}",
            )
            earlier = votes.setdefault((item, rater), answer)
            require(
                earlier == answer, f"{place}: {rater} has already answered {earlier} for {item}"
            )
    require(votes, "the files hold no vote")
    return votes


def _shares(won: Any) -> dict[str, Any]:
    lead = Bootstrap(len(won))(Measure(won, lambda sums: (sums[:, 1] - sums[:, 0]) / sums.sum(1)))
    return {
        "images": len(won),
        **dict(zip(OPTIONS, (won.sum(0) / won.sum()).tolist(), strict=True)),
        "b_minus_a": lead.value,
        "interval": list(lead.interval),
    }


def tally(study: Study, votes: Votes) -> dict[str, Any]:
    """An image gives one vote to the answer that most raters chose; in a tie, one to each of those."""
    cast: dict[str, Counter[str]] = {}
    for (name, _), answer in sorted(votes.items()):
        cast.setdefault(name, Counter())[answer] += 1
    items, won = [study.items[name] for name in cast], []
    for item, counts in zip(items, cast.values(), strict=True):
        order = ("2", "1", *ANSWERS[2:]) if item.swapped else ANSWERS
        won.append([float(counts[answer] == max(counts.values())) for answer in order])
    subsets = {"all": [True] * len(items)} | {
        n: [n in item.subsets for item in items] for n in SUBSETS
    }
    return {
        "a": study.systems[0],
        "b": study.systems[1],
        "votes": len(votes),
        "raters": len({rater for _, rater in votes}),
        "unrated": len(study.items) - len(items),
        "subsets": {
            name: _shares(np.array(won)[rows]) for name, rows in subsets.items() if any(rows)
        },
    }
