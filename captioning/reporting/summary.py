"""What a run found, in three sentences written from its figures, and what its data is too small for."""

from dataclasses import dataclass, replace
from typing import Self

from captioning.evaluation.estimates import Estimate
from captioning.reporting.markdown import escape, is_negligible, is_same
from captioning.reporting.rows import Row
from captioning.reporting.run import Run
from captioning.reporting.tables import label
from captioning.reporting.wording import FEW_FOR_A_PAIR, HEADLINE, called, figure, has_seeds

FEW_IN_ALL = 100


@dataclass(frozen=True)
class Contest:
    """The split and the metric that a run is judged by."""

    run: Run
    kind: str
    metric: str

    @classmethod
    def of(cls, run: Run) -> Self:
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
    def baseline(self) -> Row:
        return self.run.baseline(self.kind)

    def score(self, key: str, metric: str = "") -> Estimate | None:
        return self.run.estimate(self.kind, key, metric or self.metric)

    def gain(self, key: str, metric: str = "") -> Estimate | None:
        return self.run.difference(self.kind, key, self.baseline.key, metric or self.metric)

    def with_baseline(self, row: Row) -> Self:
        """If the two decode one network, at the seeds that both have, as their difference is."""
        if not row.network or row.network != self.baseline.network:
            return self
        return replace(self, run=self.run.alike(self.kind, [self.baseline.key, row.key]))

    def ranked(self) -> list[Row]:
        """The baseline's rivals, best first."""
        rows = self.run.rows[self.kind].values()
        scored = {
            row.key: (-1 if self.metric == "self-BLEU" else 1) * score.value
            for row in rows
            if row.competes and row != self.baseline and (score := self.score(row.key))
        }
        return sorted((row for row in rows if row.key in scored), key=lambda row: -scored[row.key])


def _the_baseline(contest: Contest) -> str:
    base, score = contest.baseline, contest.score(contest.baseline.key)
    if not contest.is_recall or not score:
        lacking = (
            "holds out no pairs (`captioning pairs .` proposes some)"
            if contest.kind == "standard"
            else "did not score recall"
        )
        has = f"has a {label(contest.metric)} of {figure(score)}" if score else "has no score"
        return (
            f"This run {lacking}, so it cannot tell whether a system says unseen ones; the "
            f"baseline, {called(base)}, {has}."
        )
    what = "pairs that it never saw" if contest.kind == "common" else "concepts that it rarely saw"
    people, recall = contest.score("people"), contest.score(base.key, "R@1") or score
    if not recall.value:
        verb = "does not say"
    elif score.value < (people.value / 2 if people else 0.1):
        verb = "seldom says"
    else:
        verb = "does say" if score.sign > 0 else "cannot be shown to say"
    text = (
        f"The baseline, {called(base)}, {verb} {what}: its first caption has one for "
        f"{figure(recall)}% of the pictures that show it"
    )
    if contest.metric == HEADLINE:
        text += f", or {figure(score)} net of false alarms"
    seen = contest.score(f"{base.key}_seen")
    scale = [f"{figure(people)} for people"] if people else []
    scale += [f"{figure(seen)} with the pairs left in training"] if seen else []
    return text + f", against {' and '.join(scale)}" * bool(scale) + "."


def _changes(contest: Contest, row: Row) -> list[str]:
    alarms = contest.run.alarms(contest.kind, 1) if contest.metric == HEADLINE else "false_alarms@1"
    found = []
    for metric, name, verb in ((alarms, label(alarms)[:-2].lower(), ""), ("CIDEr", "CIDEr", "s")):
        before, after = (contest.score(each.key, metric) for each in (contest.baseline, row))
        if before and after and metric != contest.metric:
            if figure(before) == figure(after):
                found.append(f"{name} stay{verb} at {figure(after)}")
            else:
                moves = "rise" if after.value > before.value else "fall"
                found.append(f"{name} {moves}{verb} from {figure(before)} to {figure(after)}")
    return found


def _the_best(contest: Contest, best: Row, ahead: bool) -> str:
    score = contest.score(best.key)
    assert score
    result = f"a {'net recall' if contest.metric == HEADLINE else label(contest.metric)} of {figure(score)}"
    text = (
        f"{called(best)} does best, with {result}"
        if ahead
        else f"No system does better: the nearest is {called(best)}, with {result}"
    )
    if changes := _changes(contest.with_baseline(best), best):
        text += f", while {' and '.join(changes)}"
    if best.open and contest.is_recall:
        text += "; it draws on text from outside the split"
        closed = next((row for row in contest.ranked() if row.open is False), None)
        if closed and (own := contest.score(closed.key)):
            text += f", and the best that does not, {called(closed)}, has {figure(own)}"
    return text + "."


def _interval(gap: Estimate) -> str:
    low, high = (round(100 * end, 1) + 0.0 for end in gap.interval)
    return f"{figure(gap, signed=True)}, 95% interval {low:+.1f} to {high:+.1f}"


def _basis(contest: Contest, row: Row) -> str:
    images = contest.run.results[contest.kind][contest.baseline.key].images
    if not has_seeds(contest.run, contest.kind):
        return f"{images:,} images and one seed, so another training may differ"
    own, base = len(row.seeds), len(contest.baseline.seeds)
    if own < base and row.network == contest.baseline.network:
        return (
            f"{images:,} images and {own} of the baseline's {base} seeds, at which both are taken"
        )
    other = f" ({base} for the baseline)" * (own != base)
    return f"{images:,} images and {own} seed{'s' * (own != 1)}{other}"


def _how_sure(contest: Contest, best: Row, gain: Estimate) -> str:
    def told(gap: Estimate, subject: str) -> str:
        if is_same(gap):
            return f"{subject} is the same on every image"
        if gap.sign:
            return (
                f"the {'rise' if gap.sign > 0 else 'fall'} in {subject} is clear ({_interval(gap)})"
            )
        if is_negligible(gap):
            return f"{subject} is about the same ({_interval(gap)})"
        return f"the difference in {subject} could be chance ({_interval(gap)})"

    subject = "net recall" if contest.metric == HEADLINE else label(contest.metric)
    parts = [told(gain, subject)]
    if contest.metric != "CIDEr" and (cider := contest.gain(best.key, "CIDEr")):
        parts.append(told(cider, "CIDEr"))
    text = ", and ".join(parts)
    return f"{text[0].upper()}{text[1:]}; that rests on {_basis(contest, best)}."


def sentences(contest: Contest) -> list[str]:
    """Does the baseline say unseen pairs; which system does best, at what cost; how sure is that."""
    best = next(iter(contest.ranked()), None)
    gain = contest.gain(best.key) if best else None
    if not best or not gain:
        return [
            _the_baseline(contest),
            "It has no other system to be compared with.",
            f"Its figures rest on {_basis(contest, contest.baseline)}.",
        ]
    ahead = gain.value < 0 if contest.metric == "self-BLEU" else gain.value > 0
    return [_the_baseline(contest), _the_best(contest, best, ahead), _how_sure(contest, best, gain)]


def too_few(contest: Contest) -> str:
    scores = contest.run.results[contest.kind][contest.baseline.key]
    counts = {name: pair["images"] for name, pair in scores.pairs.items()}
    faults = []
    for sizes, what in (
        (counts, "that show it"),
        (scores.details.get("noun_images", {}), "with its noun alone, for its false alarms"),
    ):
        if few := [f"{escape(name)} ({n})" for name, n in sizes.items() if n < FEW_FOR_A_PAIR]:
            faults.append(
                f"Each of these has under {FEW_FOR_A_PAIR} images {what}: {', '.join(few)}."
            )
    more = "more captioned pictures, or a larger `prepare.test`"
    if faults:
        return (
            f"**Too few images to tell much.** {' '.join(faults)} One image moves such a pair's figure "
            "by over 5 points, and pairs weigh alike in the mean. What would help: commoner pairs "
            f"(`captioning pairs .` counts their images), {more}."
        )
    if scores.images < FEW_IN_ALL:
        return (
            f"**Too few images to tell much.** With {scores.images} scored images, only a large "
            f"difference will show. What would help: {more}."
        )
    return ""
