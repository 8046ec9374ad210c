"""Summarize a run in three short paragraphs, and warn if it has too few test images."""

import math

from captioning.base.errors import some
from captioning.evaluation.causes import WORD_USES
from captioning.evaluation.estimates import Estimate
from captioning.evaluation.lengths import length_mismatch
from captioning.evaluation.sense import PRECISION, UNATTESTED
from captioning.reporting.contest import Contest
from captioning.reporting.markdown import escape, in_points
from captioning.reporting.rows import ReportRow
from captioning.reporting.samples import sampled_rows
from captioning.reporting.tables import label
from captioning.reporting.verdicts import is_negligible, is_trade, ruled_out
from captioning.reporting.wording import FEW_FOR_A_PAIR, HEADLINE, called, figure

FEW_IN_ALL = 100
MOST = 2 / 3  # of a gain
# The metrics reported beside the best system's recall, and the ending of the verb after each.
SIDE_EFFECTS = (
    (PRECISION, "pair precision (word pairs that the image's references confirm)", "s"),
    (UNATTESTED, "unattested pairs (captions with a word pair that no reference has)", ""),
    ("CIDEr", "CIDEr", "s"),
)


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
            f"This run {lacking}, so it cannot tell whether a system says unseen pairs. The "
            f"baseline, {called(base)}, {has}."
        )
    what = "the held-out pairs" if contest.kind == "common" else "concepts that it rarely saw"
    target = "pair" if contest.kind == "common" else "concept"
    people, recall = contest.score("people"), contest.score(base.key, "R@1") or score
    usual = contest.score("people", "R@1")
    if not recall.value:
        verb = "does not say"
    elif recall.value < (usual.value / 2 if usual else 0.1):
        verb = "seldom says"
    else:
        verb = "does say" if score.sign > 0 else "cannot be shown to do more than guess at"
    text = (
        f"The baseline, {called(base)}, {verb} {what}. When an image shows such a {target}, the "
        f"baseline's first caption says it {figure(recall)}% of the time (averaged over {target}s)."
    )
    if contest.metric == HEADLINE:
        text += f" Its net recall, which subtracts false alarms, is {figure(score)}."
    if people:
        text += f" Captions written by people have a {_subject(contest)} of {figure(people)}."
    causes = [_words_never_said(contest), _with_pairs_left_in(contest, verb != "does say")]
    return " ".join(filter(None, [text, *causes]))


def _words_never_said(contest: Contest) -> str:
    """Name the words that the baseline never says: it cannot combine words that it lacks."""
    seeds = contest.run.seeds[contest.kind][contest.baseline.key]
    uses = [scores.details.get(WORD_USES, {}) for scores in seeds]
    unsaid = {
        pair: [word for word in words if not any(own[pair][word] for own in uses)]
        for pair, words in uses[0].items()
    }
    lacking = sum(map(bool, unsaid.values()))
    if not lacking:
        return ""
    words = dict.fromkeys(f'"{escape(word)}"' for own in unsaid.values() for word in own)
    pairs = f"{lacking} of the {len(unsaid)} pairs" if len(unsaid) > 1 else "this pair"
    return (
        f"For {pairs}, the baseline never uses one of its words in any first caption "
        f"({some(words, 8)}), so the cause there may be the missing word and not the unseen pair."
    )


def _with_pairs_left_in(contest: Contest, falls_short: bool) -> str:
    """Compare with the baseline trained on the pairs, the only evidence of what holding out costs."""
    key = f"{contest.baseline.key}_seen"
    seen, gap = contest.score(key), contest.gain(key)
    if not seen or not gap:
        untold = "No model here was trained with the pairs left in, so the run cannot tell whether "
        is_unexplained = contest.kind == "common" and falls_short
        return f"{untold}holding them out is the cause." if is_unexplained else ""
    text = (
        f"Trained with the pairs left in, the same model has a {_subject(contest)} of "
        f"{figure(seen)} ({_interval(gap)}), so "
    )
    if gap.sign > 0:
        return f"{text}holding them out does lower recall."
    return f"{text}this run does not show that holding them out lowers recall."


def _changes(contest: Contest, row: ReportRow) -> list[str]:
    found = []
    for metric, name, ending in SIDE_EFFECTS:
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
    """Name the systems that beat the baseline on a sample. They cannot be ranked with the rest."""
    run, found = contest.run, []
    for row in sampled_rows(run, contest.kind):
        scores, baseline = (
            run.means[contest.kind][row.key],
            run.baseline_on_sample(contest.kind, row.key),
        )
        own, other = (each and each.estimates.get(contest.metric) for each in (scores, baseline))
        if own and other and (own.value > other.value) != own.lower_is_better:
            found.append(
                f"On a sample of {scores.images:,} images, {called(row)} has a {_subject(contest)} of "
                f"{figure(own)}, against the baseline's {figure(other)}."
            )
    return found


def _on_one_pair(contest: Contest, best: ReportRow) -> list[str]:
    """Say so if one pair gives most of the best system's gain."""
    pairs = contest.run.results[contest.kind][best.key].pairs
    gaps = {name: contest.gain(best.key, f"{contest.metric}/pair/{name}") for name in pairs}
    gains = {name: gap.value for name, gap in gaps.items() if gap and math.isfinite(gap.value)}
    if len(gains) < 3 or (total := sum(gains.values())) <= 0:
        return []
    name = max(gains, key=gains.__getitem__)
    if gains[name] < MOST * total:
        return []
    rest = in_points((total - gains[name]) / (len(gains) - 1), signed=True)
    return [f"Most of its gain is on one pair, `{name}`. On the other pairs the gain is {rest}."]


def _the_best(contest: Contest, best: ReportRow, gain: Estimate) -> str:
    run, score = contest.run, contest.score(best.key)
    assert score
    result = f"a {_subject(contest)} of {figure(score)}"
    among = " that was scored on all images" if sampled_rows(run, contest.kind) else ""
    baseline = contest.score(contest.baseline.key) or score
    if (score.value - baseline.value) * (-1 if score.lower_is_better else 1) <= 0:
        text = f"No system{among} does better than the baseline. "
        text += f"The nearest is {called(best)}, with {result}"
    elif contest.is_recall and is_trade(
        gain, run.costs(contest.kind, best.key, contest.baseline.key)
    ):
        text = f"{called(best)} leads, but with a trade-off. It has {result}"
    else:
        text = (
            f"{called(best)} does best{among and ' of those scored on all images'}, with {result}"
        )
    found = [f"{text}.", *_on_one_pair(contest, best)]
    if changes := _changes(contest.with_baseline(best), best):
        *first, last = changes
        listing = f"{', '.join(first)}, and {last}" if first else last
        found.append(f"Compared with the baseline, {listing}.")
    if best.open is not False and contest.is_recall:
        found.append(
            f"Part of this system {'was' if best.open else 'may have been'} trained on text other "
            "than the training captions."
        )
        closed = [row for row in (contest.baseline, *contest.ranked()) if row.open is False]
        if scored := [(row, own) for row in closed if (own := contest.score(row.key))]:
            row, own = max(scored, key=lambda each: each[1].value)
            name = "the baseline" if row == contest.baseline else called(row)
            found.append(
                f"The best system trained on no other text is {name}, with a {_subject(contest)} "
                f"of {figure(own)}."
            )
    return " ".join([*found, *_leading_samples(contest)])


def _lengths(contest: Contest) -> list[str]:
    """Name the systems whose CIDEr is low because of the length of their captions."""
    run, kind = contest.run, contest.kind
    rows = [contest.baseline, *contest.ranked(), *sampled_rows(run, kind)]
    reasons = ((row, length_mismatch(run.means[kind][row.key], "its")) for row in rows)
    found = [(row, reason) for row, reason in reasons if reason]
    if not found:
        return []
    (first, reason), *others = found
    also = [f"The same holds for {some(called(row) for row, _ in others)}."] if others else []
    return [f"For {called(first)}, {reason}", *also]


def _interval(gap: Estimate) -> str:
    if None in gap.ends:
        return f"difference {figure(gap, signed=True)}, with too little evidence for an interval"
    low, high = (in_points(end, signed=True) for end in gap.interval)
    return f"difference {figure(gap, signed=True)}, 95% interval {low} to {high}"


def _basis(contest: Contest, row: ReportRow, one_seed: bool) -> str:
    images = contest.run.results[contest.kind][contest.baseline.key].images
    if one_seed:
        return (
            f"{images:,} images and one seed, so it holds for these trained weights and may not hold "
            "for another training run"
        )
    own, base = len(row.seeds), len(contest.baseline.seeds)
    if own < base and row.network == contest.baseline.network:
        return f"{images:,} images and the {own} seeds that both systems have, of the baseline's {base}"
    return f"{images:,} images and {own} seeds" + (
        f" ({base} for the baseline)" if own != base else ""
    )


def _told(gap: Estimate, subject: str) -> str:
    """A sentence on how the best system's score differs from the baseline's."""
    if gap.is_nil:
        return f"{subject} equals the baseline's on every image."
    if gap.sign:
        how = ("" if gap.one_seed else "clearly ") + ("higher" if gap.sign > 0 else "lower")
        return f"{subject} is {how} than the baseline's ({_interval(gap)})."
    if is_negligible(gap):
        return f"{subject} is about the same as the baseline's ({_interval(gap)})."
    bound = "" if None in gap.ends else f"; {ruled_out(gap)}"
    return f"{subject} is not clearly different from the baseline's ({_interval(gap)}{bound})."


def _how_sure(contest: Contest, best: ReportRow, gain: Estimate) -> str:
    found = [_told(gain, f"The {_subject(contest)} of `{best.key}`")]
    if contest.metric != "CIDEr" and (cider := contest.gain(best.key, "CIDEr")):
        found.append(_told(cider, "Its CIDEr"))
    if gain.comparisons > 1:
        found.append(
            f"Intervals are widened because this system was picked from {gain.comparisons} systems."
        )
    return " ".join([*found, f"The comparison rests on {_basis(contest, best, gain.one_seed)}."])


def sentences(contest: Contest) -> list[str]:
    """Three paragraphs: how the baseline does, which system does best, and how certain that is."""
    best = next(iter(contest.ranked()), None)
    gain = contest.gain(best.key) if best else None
    if best and gain:
        second, third = [_the_best(contest, best, gain)], _how_sure(contest, best, gain)
    else:
        base, samples = contest.baseline, sampled_rows(contest.run, contest.kind)
        second = [f"There is no other system to compare with{' on all images' if samples else ''}."]
        if precision := contest.score(base.key, PRECISION):
            second.append(f"The baseline's pair precision is {figure(precision)}.")
        second += _leading_samples(contest)
        third = f"This result rests on {_basis(contest, base, len(base.seeds) < 2)}."
    return [_the_baseline(contest), " ".join([*second, *_lengths(contest)]), third]


def too_few(contest: Contest) -> str:
    """A warning if some pair, or the whole test set, has too few images. Otherwise empty."""
    scores = contest.run.results[contest.kind][contest.baseline.key]
    counts = {name: pair["images"] for name, pair in scores.pairs.items()}
    faults = []
    for sizes, what in (
        (counts, "that show the pair"),
        (scores.details.get("noun_images", {}), "with the noun but not the pair"),
        (scores.details.get("modifier_images", {}), "with the modifier but not the pair"),
    ):
        if few := [f"{escape(name)} ({n})" for name, n in sizes.items() if n < FEW_FOR_A_PAIR]:
            faults.append(f"There are under {FEW_FOR_A_PAIR} images {what} for {', '.join(few)}.")
    more = "more captioned pictures, or a larger `prepare.test`"
    if faults:
        return (
            f"**Too few images to tell much.** {' '.join(faults)} A single image then changes "
            "that pair's score by over 5 points, and every pair has equal weight in the mean. What "
            "would help: commoner pairs "
            f"(`captioning pairs .` counts their images), {more}."
        )
    if scores.images < FEW_IN_ALL:
        return (
            f"**Too few images to tell much.** With {scores.images} scored images, only a large "
            f"difference will show. What would help: {more}."
        )
    return ""
