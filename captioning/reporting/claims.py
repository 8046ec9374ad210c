"""`claims.md`: test each claim of the two papers against this run's scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.evaluation.estimates import Estimate
from captioning.reporting.backends import encoder, ranker
from captioning.reporting.both_words import both_words_section
from captioning.reporting.conditions import Conditions
from captioning.reporting.markdown import escape, page, section
from captioning.reporting.prototype_coverage import coverage_note
from captioning.reporting.rac import by_retriever
from captioning.reporting.run import Run
from captioning.reporting.tables import ReportTable, TableCell, label
from captioning.reporting.wording import figure, method_note, scale_note, warning

HELD, SMALL, FAILED = "held", "held, but small", "failed"
UNTOLD, NOT_RUN = "could not tell", "not run"
# A single training run cannot decide a claim about a method.
ONE_SEED = {
    HELD: "undecided; one seed agrees",
    SMALL: "undecided; one seed agrees",
    FAILED: "undecided; one seed disagrees",
}
UNSEEN = 0.05  # points: a difference that prints as 0.0
HERE, THEIRS = "Here (95% interval)", "The paper's, on COCO"
BESIDE = "False alarms and pair precision of each"
DIFFER = "Conditions that differ"
HEADER = ["Claim", "Verdict", "Split", "Difference", DIFFER, THEIRS, HERE, BESIDE]
OURS = "Not in the paper: "
RULES = """\
Each claim is tested as a difference between two scores. We chose a margin for each, shown in brackets. \
For a gain, the margin is half of the paper's effect, where the paper gives one.

- A claimed gain *held* if its interval lies above zero. It is *small* if the interval is also below \
the margin. Otherwise the claim *failed* if the interval lies below the margin.
- A claim of no difference *held* if the whole interval is inside the margin, and *failed* if all of it \
is outside.
- In any other case, or if both scores are 0, the run *could not tell*.
- With one seed, a claim that would hold or fail is *undecided*, since another seed may differ.
- A claim is *not run* if this run lacks a system, split, pair or metric that the claim needs."""
STUDY = (
    "CNM also claims that people prefer the modules' captions to UpDown's: by 5 points, "
    "by 7 on images with a colour, "
    "and by 14 on those with a count (the paper's figures). That claim is not tested here, "
    "since it needs people to vote. `captioning study` prepares such a vote."
)


@dataclass(frozen=True)
class Claim:
    says: str
    kind: str
    a: str | tuple[str, str]
    b: str | tuple[str, str]
    metric: str = ""
    paper: float | None = None
    within: float | None = None
    below: float | None = None
    least: float | None = None
    ours: bool = False  # a comparison that the paper lacks, which is shown but not counted

    @property
    def enough(self) -> float:
        """The margin: the smallest gain that counts as the claimed effect."""
        return self.least or (self.paper or 0) / 2

    @property
    def margin(self) -> str:
        if self.within or self.below:
            return f"within {self.within:g}" if self.within else f"below {self.below:g}"
        return f"margin {self.enough:g}"

    def judge(self, difference: Estimate | None, sides: Sequence[Estimate | None] = ()) -> str:
        if difference is None:
            return NOT_RUN
        if sides and not any(side and side.value for side in sides):
            return UNTOLD  # both sides score 0, which is no evidence either way
        found = self._by_interval(difference)
        return ONE_SEED.get(found, found) if difference.one_seed else found

    def _by_interval(self, difference: Estimate) -> str:
        low, high = (100 * end for end in difference.interval)
        if most := self.within or self.below:
            least = -most if self.within else -np.inf
            if least < low and high < most:
                return HELD
            return FAILED if high < least or low > most else UNTOLD
        if low > 0 and high >= UNSEEN:
            return SMALL if high < self.enough else HELD
        return FAILED if high < max(self.enough, UNSEEN) else UNTOLD


@dataclass(frozen=True)
class Finding:
    """A claim, with what this run found."""

    claim: Claim
    says: str
    verdict: str
    measured: str  # which difference was tested, with its margin
    differing: list[str]  # the names of the conditions that differ from the paper's
    difference: Estimate | None
    costs: list[str]  # each system's false alarms and pair precision

    def cells(self) -> list[TableCell]:
        return [
            self.says,
            self.verdict,
            self.claim.kind,
            self.measured,
            ", ".join(self.differing) or None,
            self.claim.paper,
            self.difference,
            "; ".join(self.costs) or None,
        ]


def _like_clip(run: Run) -> str | None:
    """The retriever that this run uses in place of the paper's CLIP."""
    named = by_retriever(run)
    if "embed" in named:
        return "embed"
    return "grid" if "grid" in named and run.matrix.regions.part.dual_encoder else None


def _finding(run: Run, conditions: Conditions, claim: Claim) -> Finding:
    named = by_retriever(run)
    aliases = {f"by {retriever}": name for retriever, name in named.items()}
    says, kind = OURS * claim.ours + claim.says, claim.kind
    if stand_in := _like_clip(run):
        aliases["by embed"] = named[stand_in]
        if "CLIP" in says:
            says += f" (CLIP here is {encoder(run.matrix, stand_in)})"
    sides = [(side, claim.metric) if isinstance(side, str) else side for side in (claim.a, claim.b)]
    (first, one), (second, other) = sides = [(aliases.get(key, key), m) for key, m in sides]
    a, b = (run.estimate(kind, *side) for side in sides)
    difference = run.difference(kind, first, second, one) if claim.metric else a and b and a - b
    beside = []
    for key in dict.fromkeys([first, second]) if difference and one.split("/")[0] == "R" else ():
        found = (run.estimate(kind, key, metric) for metric in run.beside_recall(kind, run.top))
        beside.append(", ".join(figure(each) if each else "–" for each in found))
    differing = [] if claim.ours else conditions.of(kind, [first, second], one)
    one, other = (label(run.metric(m)).replace("/category", "") for m in (one, other))
    first, second = (key.replace("by ", "retrieved by ") for key in (first, second))
    measured = f"{one}: {first} − {second}" if claim.metric else f"{first}: {one} − {other}"
    measured += f" ({claim.margin})"
    verdict = claim.judge(difference, [a, b])
    return Finding(claim, says, verdict, measured, differing, difference, beside)


def _encoders(run: Run) -> str:
    system = run.systems("common").get("analogy_rank", run.systems("common").get("analogy"))
    if not system:
        return ""
    retriever = encoder(run.matrix, run.matrix.values("prototypes", system[0])["retriever"])
    ranked = (
        f", and re-ranks with {ranker(run.matrix, system[1].reranker)}"
        if system[1].reranker
        else ""
    )
    here = escape(f"Here it retrieves with {retriever}{ranked}.")
    return f"The paper's RAC retrieves and re-ranks with CLIP. {here}"


def _paper(paper: str, findings: list[Finding], out: Path) -> str:
    """A table of the claims that this run could test, and a list of the others."""
    tested = [each.cells() for each in findings if each.verdict != NOT_RUN]
    table = ReportTable(f"{paper}'s claims.", HEADER, tested, labels=5, signed=[HERE, THEIRS])
    others = "\n".join(
        f"- {escape(each.says)}. Split: {each.claim.kind}; {escape(each.measured)}."
        for each in findings
        if each.verdict == NOT_RUN and not each.claim.ours
    )
    return page(
        section(f"## {paper}", table.publish(out, f"claims_{paper.lower()}")),
        section(f"## {paper}: claims that were not run", others),
    ).rstrip()


def claims_page(run: Run, out: Path) -> str:
    path = Path(__file__).with_name("claims.yaml")
    papers = load_settings(dict[str, list[Claim]], read_yaml(path), "", str(path))
    conditions = Conditions(run)
    found = {paper: [_finding(run, conditions, c) for c in own] for paper, own in papers.items()}
    counts = {
        paper: Counter(each.verdict for each in own if not each.claim.ours)
        for paper, own in found.items()
    }
    ran = (each for own in found.values() for each in own if each.verdict != NOT_RUN)
    differing = {name for each in ran for name in each.differing}
    tested = [paper for paper, n in counts.items() if n[NOT_RUN] < n.total()]
    if not tested:
        return ""
    return page(
        f"# The papers' claims: {run.params['profile']}",
        warning(run),
        "\n".join(
            f"- **{paper}.** Held: {n[HELD] + n[SMALL]} ({n[SMALL]} of them small). "
            f"Failed: {n[FAILED]}. Could not tell: {n[UNTOLD]}. Undecided with one seed: "
            f"{n[ONE_SEED[HELD]] + n[ONE_SEED[FAILED]]}. Not run: {n[NOT_RUN]}."
            for paper, n in counts.items()
        ),
        RULES,
        f"{scale_note(run)} {method_note(run)} The claims were fixed before the run, so intervals are "
        "not widened for their number: up to one verdict in twenty may be due to chance. For a claim "
        "about recall, the table also gives each system's false alarms (noun, then modifier) and pair "
        "precision.",
        section(f"## {DIFFER}", conditions.listed(differing)),
        _encoders(run),
        coverage_note(run),
        *(_paper(paper, found[paper], out) for paper in tested),
        STUDY if "CNM" in tested else "",
        both_words_section(run, out),
    )
