"""Rank a run's systems against its baseline."""

from dataclasses import dataclass, replace
from typing import Self

from captioning.evaluation.estimates import Estimate
from captioning.reporting.rows import ReportRow
from captioning.reporting.run import Run
from captioning.reporting.wording import HEADLINE


def reranked_baseline(run: Run, kind: str, row: ReportRow) -> str | None:
    """If `row` is re-ranked, the key of the baseline's re-ranked row of the same variant."""
    wanted = (run.baseline(kind).model, row.variant, row.self_critical)
    found = (key for key, own in run.rows[kind].items() if own.reranked and own.network == wanted)
    return next(found, None) if row.reranked else None


@dataclass(frozen=True)
class Contest:
    """A run, with the kind of split and the metric by which its systems are ranked."""

    run: Run
    kind: str
    metric: str

    @classmethod
    def of(cls, run: Run) -> Self:
        """Prefer net recall, then recall, then CIDEr; and held-out pairs to other splits."""
        kinds = [kind for kind in ("common", "rare", "standard") if kind in run.results]
        scored = {kind: run.results[kind][run.baseline(kind).key].headline for kind in kinds}
        for metric in (HEADLINE, "R@1", "CIDEr"):
            if kind := next((kind for kind in kinds if metric in scored[kind]), None):
                return cls(run, kind, metric)
        return cls(run, kinds[0], next(iter(scored[kinds[0]]), "CIDEr"))

    @property
    def is_recall(self) -> bool:
        return "@" in self.metric

    @property
    def baseline(self) -> ReportRow:
        return self.run.baseline(self.kind)

    def score(self, key: str, metric: str = "") -> Estimate | None:
        return self.run.estimate(self.kind, key, metric or self.metric)

    def gain(self, key: str, metric: str = "") -> Estimate | None:
        """The row's score minus the baseline's."""
        return self.run.gain(self.kind, key, self.baseline.key, metric or self.metric)

    def with_baseline(self, row: ReportRow) -> Self:
        """If `row` shares the baseline's trained model, keep only the seeds that both have."""
        if not row.network or row.network != self.baseline.network:
            return self
        return replace(self, run=self.run.alike(self.kind, [self.baseline.key, row.key]))

    def ranked(self) -> list[ReportRow]:
        """The systems that compete with the baseline, best first."""
        rows = self.run.rows[self.kind].values()
        scored = {
            row.key: (-1 if score.lower_is_better else 1) * score.value
            for row in rows
            if row.competes and row != self.baseline and (score := self.score(row.key))
        }
        return sorted((row for row in rows if row.key in scored), key=lambda row: -scored[row.key])
