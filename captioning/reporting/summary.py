"""What a run found, in three short paragraphs, and what its data is too small for."""

from captioning.base.errors import some
from captioning.evaluation.estimates import Estimate
from captioning.evaluation.lengths import length_mismatch
from captioning.evaluation.scoring import WORD_USES
from captioning.evaluation.sense import PRECISION, UNATTESTED
from captioning.reporting.contest import Contest
from captioning.reporting.markdown import escape, in_points
from captioning.reporting.rows import ReportRow
from captioning.reporting.samples import sampled_rows
from captioning.reporting.tables import label
from captioning.reporting.verdicts import is_negligible, is_same, is_trade, ruled_out
from captioning.reporting.wording import FEW_FOR_A_PAIR, HEADLINE, called, figure

FEW_IN_ALL = 100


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
    what = "the held-out pairs" if contest.kind == "common" else "concepts that it rarely saw"
    people, recall = contest.score("people"), contest.score(base.key, "R@1") or score
    usual = contest.score("people", "R@1")
    if not recall.value:
        verb = "does not say"
    elif recall.value < (usual.value / 2 if usual else 0.1):
        verb = "seldom says"
    else:
        verb = "does say" if score.sign > 0 else "cannot be shown to do more than guess at"
    text = (
        f"The baseline, {called(base)}, {verb} {what}: its first caption has one for "
        f"{figure(recall)}% of the pictures that show it"
    )
    if contest.metric == HEADLINE:
        text += f", or {figure(score)} net of false alarms"
    text += f", against {figure(people)} for people." if people else "."
    causes = [_words_never_said(contest), _with_pairs_left_in(contest, verb != "does say")]
    return " ".join(filter(None, [text, *causes]))


def _words_never_said(contest: Contest) -> str:
    """A system that never says "black" of anything has not failed to combine it with "dog"."""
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
        f"For {pairs}, none of its first captions has one of the two words at all ({some(words, 8)}), "
        "so there it lacks a word, and the pair's being unseen is not shown to be the cause."
    )


def _with_pairs_left_in(contest: Contest, falls_short: bool) -> str:
    """Only the same model, trained with the pairs, shows what holding them out costs."""
    key = f"{contest.baseline.key}_seen"
    seen, gap = contest.score(key), contest.gain(key)
    if not seen or not gap:
        untold = "No model here was trained with the pairs left in, so the run cannot tell whether "
        is_open = contest.kind == "common" and falls_short
        return f"{untold}holding them out is the cause." if is_open else ""
    text = (
        f"Trained with the pairs left in, it has a {_subject(contest)} of {figure(seen)} "
        f"({_interval(gap)}), so "
    )
    if gap.sign > 0:
        return f"{text}holding them out does cost recall."
    return f"{text}this run does not show that holding them out costs recall."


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
        closed = [row for row in (contest.baseline, *contest.ranked()) if row.open is False]
        if scored := [(row, own) for row in closed if (own := contest.score(row.key))]:
            row, own = max(scored, key=lambda each: each[1].value)
            name = "the baseline" if row == contest.baseline else called(row)
            text += f", and the best that does not, {name}, has {figure(own)}"
    return "; ".join([text, *_leading_samples(contest)]) + "."


def _lengths(contest: Contest) -> list[str]:
    """If length is why some system's CIDEr is low, a sentence that says so."""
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
        return f"{figure(gap, signed=True)}, with too little evidence for an interval"
    low, high = (in_points(end, signed=True) for end in gap.interval)
    return f"{figure(gap, signed=True)}, 95% interval {low} to {high}"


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
    bound = "" if None in gap.ends else f"; {ruled_out(gap)}"
    return f"the difference in {subject} could be chance ({_interval(gap)}{bound})"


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
        if precision := contest.score(base.key, PRECISION):
            alone += f", and its pair precision is {figure(precision)}"
        return [
            _the_baseline(contest),
            " ".join(["; ".join([alone, *_leading_samples(contest)]) + ".", *_lengths(contest)]),
            f"Its figures rest on {_basis(contest, base, len(base.seeds) < 2)}.",
        ]
    second = " ".join([_the_best(contest, best, gain), *_lengths(contest)])
    return [_the_baseline(contest), second, _how_sure(contest, best, gain)]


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
