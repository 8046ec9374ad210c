"""What a run found, in three sentences written from its figures, and what its data is too small for."""

from dataclasses import dataclass, replace
from typing import Self

from captioning.evaluation.estimates import Estimate
from captioning.evaluation.sense import PRECISION, UNATTESTED
from captioning.reporting.markdown import escape
from captioning.reporting.rows import ReportRow
from captioning.reporting.run import Run
from captioning.reporting.samples import sampled_rows
from captioning.reporting.tables import label
from captioning.reporting.verdicts import is_negligible, is_same, is_trade, ruled_out
from captioning.reporting.wording import FEW_FOR_A_PAIR, HEADLINE, called, figure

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
    def baseline(self) -> ReportRow:
        return self.run.baseline(self.kind)

    def score(self, key: str, metric: str = "") -> Estimate | None:
        return self.run.estimate(self.kind, key, metric or self.metric)

    def gain(self, key: str, metric: str = "") -> Estimate | None:
        return self.run.gain(self.kind, key, self.baseline.key, metric or self.metric)

    def with_baseline(self, row: ReportRow) -> Self:
        """If the two decode one network, at the seeds that both have, as their difference is."""
        if not row.network or row.network != self.baseline.network:
            return self
        return replace(self, run=self.run.alike(self.kind, [self.baseline.key, row.key]))

    def ranked(self) -> list[ReportRow]:
        """The baseline's rivals, best first."""
        rows = self.run.rows[self.kind].values()
        scored = {
            row.key: (-1 if score.lower_is_better else 1) * score.value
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
    return f"{text}, against {' and '.join(scale)}." if scale else f"{text}."


def _changes(contest: Contest, row: ReportRow) -> list[str]:
    found = []
    for metric, name, ending in (
        (PRECISION, "pair precision", "s"),
        (UNATTESTED, "unattested pairs", ""),
        ("CIDEr", "CIDEr", "s"),
    ):
        before, after = (contest.score(each.key, metric) for each in (contest.baseline, row))
        if before and after and metric != contest.metric:
            if figure(before) == figure(after):
                found.append(f"{name} stay{ending} at {figure(after)}")
            else:
                moves = "rise" if after.value > before.value else "fall"
                found.append(f"{name} {moves}{ending} from {figure(before)} to {figure(after)}")
    return found


def _subject(contest: Contest) -> str:
    return "net recall" if contest.metric == HEADLINE else label(contest.metric)


def _leading_samples(contest: Contest) -> list[str]:
    """Sampled rows cannot be ranked with the others, but one that leads the baseline is named."""
    run, found = contest.run, []
    for row in sampled_rows(run, contest.kind):
        scores, baseline = (
            run.means[contest.kind][row.key],
            run.baseline_on_sample(contest.kind, row.key),
        )
        own, other = (each and each.estimates.get(contest.metric) for each in (scores, baseline))
        if own and other and (own.value > other.value) != own.lower_is_better:
            found.append(
                f"on a sample of {scores.images:,} images, {called(row)} has {figure(own)} against "
                f"the baseline's {figure(other)}"
            )
    return found


def _the_best(contest: Contest, best: ReportRow, gain: Estimate) -> str:
    run, score = contest.run, contest.score(best.key)
    assert score
    result = f"a {_subject(contest)} of {figure(score)}"
    among = " that was scored on all images" if sampled_rows(run, contest.kind) else ""
    baseline = contest.score(contest.baseline.key) or score
    if (score.value - baseline.value) * (-1 if score.lower_is_better else 1) <= 0:
        text = f"No system{among} does better: the nearest is {called(best)}, with {result}"
    elif contest.is_recall and is_trade(
        gain, run.costs(contest.kind, best.key, contest.baseline.key)
    ):
        text = f"{called(best)} leads, but by a trade: it has {result}"
    else:
        text = (
            f"{called(best)} does best{among and ' of those scored on all images'}, with {result}"
        )
    if changes := _changes(contest.with_baseline(best), best):
        *first, last = changes
        text += f", while {', '.join(first)} and {last}" if first else f", while {last}"
    if best.open is not False and contest.is_recall:
        text += f"; it {'draws' if best.open else 'may draw'} on text from outside the split"
        closed = next((row for row in contest.ranked() if row.open is False), None)
        if closed and (own := contest.score(closed.key)):
            text += f", and the best that does not, {called(closed)}, has {figure(own)}"
    return "; ".join([text, *_leading_samples(contest)]) + "."


def _interval(gap: Estimate) -> str:
    if None in gap.ends:
        return f"{figure(gap, signed=True)}, on too few images for an interval"
    low, high = (round(100 * end, 1) + 0.0 for end in gap.interval)
    return f"{figure(gap, signed=True)}, 95% interval {low:+.1f} to {high:+.1f}"


def _basis(contest: Contest, row: ReportRow, one_seed: bool) -> str:
    images = contest.run.results[contest.kind][contest.baseline.key].images
    if one_seed:
        return (
            f"{images:,} images and one seed, so it holds for these weights, and not for the method"
        )
    own, base = len(row.seeds), len(contest.baseline.seeds)
    if own < base and row.network == contest.baseline.network:
        return (
            f"{images:,} images and {own} of the baseline's {base} seeds, at which both are taken"
        )
    return f"{images:,} images and {own} seeds" + (
        f" ({base} for the baseline)" if own != base else ""
    )


def _told(gap: Estimate, subject: str) -> str:
    if is_same(gap):
        return f"{subject} is the same on every image"
    if gap.sign and gap.one_seed:
        higher = "higher" if gap.sign > 0 else "lower"
        return f"{subject} is {higher} than with the baseline's weights ({_interval(gap)})"
    if gap.sign:
        return f"the {'rise' if gap.sign > 0 else 'fall'} in {subject} is clear ({_interval(gap)})"
    if is_negligible(gap):
        return f"{subject} is about the same ({_interval(gap)})"
    return f"the difference in {subject} could be chance ({_interval(gap)}; {ruled_out(gap)})"


def _how_sure(contest: Contest, best: ReportRow, gain: Estimate) -> str:
    parts = [_told(gain, _subject(contest))]
    if contest.metric != "CIDEr" and (cider := contest.gain(best.key, "CIDEr")):
        parts.append(_told(cider, "CIDEr"))
    text = ", and ".join(parts)
    if gain.comparisons > 1:
        text += f"; that allows for its being picked from {gain.comparisons} systems, and rests"
    else:
        text += "; that rests"
    return f"{text[0].upper()}{text[1:]} on {_basis(contest, best, gain.one_seed)}."


def sentences(contest: Contest) -> list[str]:
    """Does the baseline say unseen pairs; which system does best, at what cost; how sure is that."""
    best = next(iter(contest.ranked()), None)
    gain = contest.gain(best.key) if best else None
    if not best or not gain:
        base, samples = contest.baseline, sampled_rows(contest.run, contest.kind)
        alone = f"It has no other system to be compared with{' on all images' if samples else ''}"
        return [
            _the_baseline(contest),
            "; ".join([alone, *_leading_samples(contest)]) + ".",
            f"Its figures rest on {_basis(contest, base, len(base.seeds) < 2)}.",
        ]
    return [_the_baseline(contest), _the_best(contest, best, gain), _how_sure(contest, best, gain)]


def too_few(contest: Contest) -> str:
    scores = contest.run.results[contest.kind][contest.baseline.key]
    counts = {name: pair["images"] for name, pair in scores.pairs.items()}
    faults = []
    for sizes, what in (
        (counts, "that show it"),
        (scores.details.get("noun_images", {}), "with its noun alone, for its false alarms"),
        (scores.details.get("modifier_images", {}), "with its modifier alone"),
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
