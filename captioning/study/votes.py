"""Reads votes from the study page or from Mechanical Turk, and tallies them as Tian and Oh do."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from captioning.base.errors import CaptioningError, require
from captioning.base.textfiles import read_text
from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.measures import Measure, share
from captioning.study.design import SUBSETS, Study

log = logging.getLogger(__name__)

ANSWERS = ("1", "2", "good", "bad")
OPTIONS = ("a", "b", "equally_good", "equally_bad")
PAGE_COLUMNS = ("rater", "item", "answer")
HEADERS = (PAGE_COLUMNS, ("workerid", "input.item", "answer.answer"))
TITLE_LINES = 30

type Votes = dict[tuple[str, str], str]  # by item and rater


class Vote(NamedTuple):
    rater: str
    item: str
    answer: str
    revision: int  # how many votes and corrections the rater had made at saving; 0 if unknown
    path: Path
    line: int

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"

    @property
    def recency(self) -> tuple[int, int, int]:
        """Orders votes by revision, or else by the number in `votes (1).csv` and the file's date."""
        if self.revision:
            return self.revision, 0, 0
        copy = re.search(r"\((\d+)\)$", self.path.stem)
        return 0, int(copy[1]) if copy else 0, self.path.stat().st_mtime_ns


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and lower-case cells, under the study page's column names."""
    text = read_text(path)
    for separator, header in product(",;\t|", HEADERS):
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = ([cell.strip().lower() for cell in row] for row in reader)
        try:
            found = next((r for r in islice(rows, TITLE_LINES) if set(header) <= set(r)), None)
            if found is None:
                continue
            renamed = dict(zip(header, PAGE_COLUMNS, strict=True))
            for row in rows:
                if set(header) <= set(row):  # files were joined, each with its header
                    found = row
                elif any(row):
                    names = (renamed.get(name, name) for name in found)
                    yield reader.line_num, dict(zip(names, row, strict=False))
        except csv.Error as error:
            raise CaptioningError(f"{path}, line {reader.line_num}: {error}") from None
        return
    raise CaptioningError(
        f"{path} has no header with rater, item and answer, nor Mechanical Turk's WorkerId, "
        "Input.item and Answer.answer"
    )


def _read_file(study: Study, path: Path) -> Iterator[Vote]:
    for line, cells in _records(path):
        # A requester who reviews offline writes the reason in the column Reject.
        if cells.get("assignmentstatus") == "rejected" or cells.get("reject"):
            continue
        rater, item, answer = (cells.get(name, "") for name in PAGE_COLUMNS)
        revision = cells.get("revision", "").removesuffix(".0") or "0"
        place = f"{path}, line {line}"
        require(rater, f"{place}: the rater is missing")
        require(item in study.items, f"{place}: {item!r:.40} is no item of this study")
        require(
            answer in ANSWERS,
            f"{place}: the answer is {answer!r:.40}, not one of {', '.join(ANSWERS)}",
        )
        require(
            re.fullmatch(r"\d{1,9}", revision),
            f"{place}: the revision is {revision!r:.40}, not a whole number",
        )
        yield Vote(rater, item, answer, int(revision), path, line)


def _last(votes: list[Vote]) -> Vote:
    """The latest of one rater's votes on one item."""
    *earlier, last = sorted(votes, key=lambda vote: vote.recency)
    for vote in (vote for vote in earlier if vote.answer != last.answer):
        conflict = f"{last.place}: {last.rater} has already answered {vote.answer} ({vote.place})"
        require(vote.recency < last.recency, f"{conflict}, and nothing tells which came last")
        if not last.revision:
            log.warning("%s. This file is later by its name or date, so its vote counts", conflict)
    return last


def read_votes(study: Study, paths: Iterable[Path]) -> Votes:
    """Only a rater's last answer for an item counts. Rejected assignments are left out."""
    cast: dict[tuple[str, str], list[Vote]] = {}
    for path in paths:
        for vote in _read_file(study, path):
            cast.setdefault((vote.item, vote.rater), []).append(vote)
    require(cast, "the files hold no vote")
    return {key: _last(votes).answer for key, votes in cast.items()}


def shares_won(won: Any) -> list[Measure]:
    """A's and B's shares of the winning answers. `won` has shape (images, options)."""
    return [share(won[:, system], won.sum(1)) for system in (0, 1)]


def _shares(won: Any) -> dict[str, Any]:
    a, b = map(Bootstrap(len(won)), shares_won(won))
    lead = b - a
    return {
        "images": len(won),
        **dict(zip(OPTIONS, (won.sum(0) / won.sum()).tolist(), strict=True)),
        "b_minus_a": lead.value,
        "interval": list(lead.interval),
    }


def tally(study: Study, votes: Votes) -> dict[str, Any]:
    """Each image counts once for the answer that most raters chose, or for each answer in a tie."""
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
