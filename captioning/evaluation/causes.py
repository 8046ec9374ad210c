"""Name the reason why a system does not say a pair. docs/diagnosis.md explains the measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from captioning.benchmark.concepts import Pair
from captioning.evaluation.estimates import Estimate
from captioning.evaluation.scores import Scores

WHY, TRAINING_IMAGES, WORD_USES = (
    "why",
    "training_images",
    "word_uses",
)  # keys of the scores' details
# Each measurement is an estimate with one value for each pair: see `of_pair`.
BEST = "net_recall@1"
NOUN, MODIFIER = "noun_net_recall@1", "modifier_net_recall@1"
PROBE, PREFERENCE, SAMPLES = "probe_auc", "picture_preference", "sample_net_recall"
MEASUREMENTS = (BEST, NOUN, MODIFIER, PROBE, PREFERENCE, SAMPLES)

# A net recall is enough at this share of people's. Theirs counts as LEAST_HUMAN at least, and as
# USUAL_HUMAN if images have one reference each, so that people cannot be scored.
ENOUGH, LEAST_HUMAN, USUAL_HUMAN = 1 / 3, 0.15, 0.3
CHANCE, USEFUL = 0.5, 0.65  # of the probe and of the likelihood test

type Cause = Literal[
    "none", "search", "features", "word", "grounding", "refusal", "combination", "too_few_images"
]


class Wording(NamedTuple):
    finding: str
    advice: str = ""


# {word} is the word that the system does not say, and {modifier} the pair's adjective or verb.
WORDINGS: dict[Cause, Wording] = {
    "none": Wording("It does say the pair on the right pictures"),
    "search": Wording(
        "The model's samples say the pair, but the search loses it",
        "try the search mbr, or re-rank a wide beam",
    ),
    "features": Wording(
        'The features hardly show "{modifier}" on pictures of the noun',
        "try other features, or larger pictures",
    ),
    "word": Wording(
        'It seldom says "{word}" on the right pictures, even outside the pair',
        "try a composer, or more captions with that word",
    ),
    "grounding": Wording(
        "The features show the pair, but the model does not see it",
        "train for longer, or try composer_learned",
    ),
    "refusal": Wording(
        "The model sees the pair, but seldom says it, even in samples",
        "try a composer, such as composer_mbr",
    ),
    "combination": Wording(
        "It says each word, but seldom the two together",
        "try a composer, or ask captioning contrast whether it sees the pair",
    ),
    "too_few_images": Wording("There are too few images to tell"),
}


def of_pair(measurement: str, pair: Pair) -> str:
    return f"{measurement}/pair/{pair.name}"


@dataclass(frozen=True)
class Diagnosis:
    pair: Pair
    cause: Cause
    images: int  # that show the pair
    measurements: Mapping[str, Estimate]
    people: Mapping[str, Estimate]
    word: str | None = None  # the word that it does not say, if that is the cause
    training_images: Mapping[str, int] = field(default_factory=dict)  # that have each word

    @property
    def verdict(self) -> str:
        finding, advice = WORDINGS[self.cause]
        finding = finding.format(word=self.word, modifier=self.pair.other.name)
        if self.word and self.training_images:
            advice += f" ({self.training_images[self.word]:,} training images have it)"
        elif self.word:  # without a probe, a missing word and a blind system look alike
            advice = "ask captioning contrast whether it lacks the word or cannot see the thing"
        return f"{finding}: {advice}." if advice else f"{finding}."

    def to_dict(self) -> dict[str, Any]:
        def shown(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
            return {name: {"value": e.value, "interval": e.ends} for name, e in estimates.items()}

        return {
            "cause": self.cause,
            **({"word": self.word} if self.word else {}),
            "verdict": self.verdict,
            "images": self.images,
            **({TRAINING_IMAGES: dict(self.training_images)} if self.training_images else {}),
            "measurements": shown(self.measurements),
            "people": shown(self.people),
        }


def find_cause(
    found: Mapping[str, Estimate], people: Mapping[str, Estimate], unsaid: Sequence[str] = ()
) -> tuple[Cause, str | None]:
    """Return the first cause that the intervals support and, for `word`, the measurement that failed.

    `unsaid` has NOUN or MODIFIER if that word is in none of the system's first captions.
    """

    def human(name: str) -> float:
        theirs = people.get(BEST if name == SAMPLES else name)
        return max(theirs.value, LEAST_HUMAN) if theirs else USUAL_HUMAN

    def bar(name: str) -> float:
        return USEFUL if name in (PROBE, PREFERENCE) else ENOUGH * human(name)

    def passes(name: str) -> bool:
        chance = CHANCE if name in (PROBE, PREFERENCE) else 0
        return name in found and found[name].interval[0] > chance and found[name].value >= bar(name)

    def fails(name: str) -> bool:
        return name in found and found[name].interval[1] < bar(name)

    if BEST in found and found[BEST].sign > 0 and not fails(BEST):
        return "none", None
    if BEST not in found or found[BEST].value >= bar(BEST):
        return "too_few_images", None
    if passes(SAMPLES):
        return "search", None
    if fails(PROBE) and not passes(PREFERENCE):
        return "features", None
    if word := next(filter(fails, (NOUN, MODIFIER)), None):
        return "word", word
    if found[BEST].interval[1] >= human(BEST):  # it may do as well as people
        return "too_few_images", None
    if unsaid:
        return "word", unsaid[0]
    if fails(PREFERENCE) and passes(PROBE):
        return "grounding", None
    sees = PREFERENCE in found and found[PREFERENCE].interval[0] > CHANCE
    if sees and SAMPLES in found and found[SAMPLES].value < bar(SAMPLES):
        return "refusal", None
    return "combination" if passes(NOUN) and passes(MODIFIER) else "too_few_images", None


def _measurements(pair: Pair, *sources: Scores | None) -> dict[str, Estimate]:
    return {
        name: scores.estimates[of_pair(name, pair)]
        for name in MEASUREMENTS
        for scores in sources
        if scores and of_pair(name, pair) in scores.estimates
    }


def diagnose(
    pair: Pair, scores: Scores, people: Scores | None, examined: Scores | None = None
) -> Diagnosis:
    """`scores` are those of the system's captions, and `examined` those of the `diagnose` stage."""
    found, theirs = _measurements(pair, scores, examined), _measurements(pair, people)
    words, uses = {NOUN: pair.noun.name, MODIFIER: pair.other.name}, scores.details[WORD_USES]
    unsaid = [name for name, word in words.items() if not uses[pair.name][word]]
    cause, failed = find_cause(found, theirs, unsaid)
    word = words[failed] if failed else None
    counts = examined.details[TRAINING_IMAGES][pair.name] if examined else {}
    return Diagnosis(pair, cause, scores.pairs[pair.name]["images"], found, theirs, word, counts)
