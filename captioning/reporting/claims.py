"""Each claim of the two papers, against this run."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.evaluation.estimates import Estimate
from captioning.reporting.markdown import page, points, table
from captioning.reporting.rac import by_retriever
from captioning.reporting.results import label
from captioning.reporting.run import Run

HELD, FAILED, UNTOLD, NOT_RUN = "held", "failed", "could not tell", "not run"
STUDY = (
    "CNM also claims that people prefer the modules' captions to UpDown's: by 5 points, "
    "by 7 on images with a colour, "
    "and by 14 on those with a count (the paper's figures). **Not run:** that needs people to vote. "
    "`captioning study` makes the study."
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

    def judge(self, difference: Estimate | None) -> str:
        if difference is None:
            return NOT_RUN
        low, high = (100 * end for end in difference.interval)
        least, most = 0.0, float("inf")
        if self.within is not None:
            least, most = -self.within, self.within
        elif self.below is not None:
            least, most = -float("inf"), self.below
        if max(-low, high) < 0.05:  # nothing to see, as when neither system ever says the pair
            return UNTOLD
        if least < low and high < most:
            return HELD
        return FAILED if high < least or low > most else UNTOLD


def _row(run: Run, claim: Claim) -> list[str]:
    aliases = {f"by {retriever}": name for retriever, name in by_retriever(run).items()}
    sides = [(side, claim.metric) if isinstance(side, str) else side for side in (claim.a, claim.b)]
    sides = [(aliases.get(system, system), metric) for system, metric in sides]
    a, b = (run.estimate(claim.kind, *side) for side in sides)
    difference = a - b if a and b else None
    (first, one), (second, other) = (
        (s, label(run.metric(m)).replace("/category", "")) for s, m in sides
    )
    measured = f"{one}: {first} − {second}" if claim.metric else f"{first}: {one} − {other}"
    margin = (
        f" (within {claim.within:g})"
        if claim.within
        else f" (below {claim.below:g})"
        if claim.below
        else ""
    )
    paper = "–" if claim.paper is None else f"{claim.paper:+.1f}"
    verdict = claim.judge(difference)
    return [
        claim.says,
        verdict,
        claim.kind,
        measured + margin,
        points(difference, signed=True),
        paper,
    ]


def claims_page(run: Run, warning: str) -> str:
    path = Path(__file__).with_name("claims.yaml")
    papers = load_settings(dict[str, list[Claim]], read_yaml(path), "", str(path))
    rows = {paper: [_row(run, claim) for claim in claims] for paper, claims in papers.items()}
    counts = {paper: Counter(row[1] for row in own) for paper, own in rows.items()}
    header = [
        "Claim",
        "Verdict",
        "Split",
        "Difference",
        "Here (95% interval)",
        "The paper's, on COCO",
    ]
    return page(
        f"# The papers' claims: {run.params['profile']}",
        warning,
        "\n".join(
            f"- **{paper}.** Held: {n[HELD]}. Failed: {n[FAILED]}. Could not be told at this size: "
            f"{n[UNTOLD]}. Not run: {n[NOT_RUN]}."
            for paper, n in counts.items()
        ),
        "A claim *held* if the whole paired interval agrees with it, and *failed* if none of it does. One "
        "that is *not run* needs a system or a pair that this run lacks. A claim of no difference is "
        "judged against the margin in brackets, which is ours. The intervals are over images, not seeds, "
        "and are not widened for the number of claims: expect about one verdict in twenty to be chance.",
        f"Where a paper has SPICE, this run has {run.metric('graph')}."
        * (run.metric("graph") != "SPICE"),
        *(f"## {paper}\n\n{table(header, own, labels=4)}" for paper, own in rows.items()),
        STUDY,
    )
