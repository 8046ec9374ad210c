"""Write all the pages, tables, plots and metrics of `reports/PROFILE/`."""

import re

from captioning.base.files import write_json, write_text
from captioning.evaluation.causes import WHY
from captioning.experiment.params import ReportConfig
from captioning.reporting.browser import write_browser
from captioning.reporting.claims import claims_page
from captioning.reporting.cnm import attention_by_half, cnm_page, module_traces
from captioning.reporting.composer import composer_page
from captioning.reporting.contest import Contest
from captioning.reporting.examples import examples_page
from captioning.reporting.front import front_page
from captioning.reporting.gallery import write_gallery
from captioning.reporting.markdown import page
from captioning.reporting.metrics import headline, metrics
from captioning.reporting.parts import parts_page
from captioning.reporting.plots import plot_curves
from captioning.reporting.prototype_lines import publish_prototypes
from captioning.reporting.provenance import provenance
from captioning.reporting.rac import rac_page
from captioning.reporting.results import scores_page
from captioning.reporting.run import Run
from captioning.reporting.split_cases import read_cases
from captioning.reporting.summary import sentences, too_few
from captioning.reporting.times import time_page
from captioning.reporting.why import as_json, diagnoses, why_page, why_section
from captioning.reporting.wording import warning
from captioning.store.layout import REPORTS

NOTHING_FOR = {
    "why.md": "net recall of a two-word pair, and so no diagnosis",
    "composer.md": "composer",
    "claims.md": "systems that test a claim of either paper",
    "cnm.md": "results for the tables of the CNM paper",
    "parts.md": "model with parts to check",
}


def _plain(markdown: str) -> str:
    return re.sub(r"\\(.)|`|\*\*", lambda found: found[1] or "", markdown)


def write_report(run: Run, config: ReportConfig) -> None:
    profile, contest = run.params["profile"], Contest.of(run)
    out, cases = REPORTS / profile, read_cases(contest)
    if traces := module_traces(run):
        run.results["standard"]["modules"].estimates.update(attention_by_half(traces))
    plot_curves(run, out / "plots/training.png")
    has_gallery = write_gallery(run, config.gallery, out / "gallery")
    found = list(map(_plain, sentences(contest)))
    causes = diagnoses(run)
    pages = {
        "scores.md": scores_page(run, out),
        "why.md": why_page(run, causes),
        "examples.md": examples_page(profile, cases, run.dataset == "scenes", out),
        "composer.md": composer_page(run, out),
        "claims.md": claims_page(run, out),
        "rac.md": rac_page(run, has_gallery, publish_prototypes(cases, out), out),
        "cnm.md": cnm_page(run, traces, out),
        "parts.md": parts_page(run),
        "setup.md": page(
            f"# What produced this: {profile}",
            *provenance(run),
            "![Validation CIDEr and training loss by epoch](plots/training.png)",
        ),
        "time.md": time_page(run),
    }
    pages["README.md"] = front_page(
        contest, cases, why_section(run, causes), list(filter(pages.get, pages)), out
    )
    # DVC expects every page, and the folder of tables, even when a run has nothing for them.
    for name, text in pages.items():
        write_text(out / name, text or f"This run has no {NOTHING_FOR[name]}.\n")
    (out / "tables").mkdir(exist_ok=True)
    write_text(out / "summary.txt", "\n".join(found) + "\n")
    lead = [" ".join(found), *map(_plain, filter(None, [too_few(contest), warning(run)]))]
    write_browser(f"Report: {profile}", lead, cases, out / "report.html")
    write_json(out / "metrics.json", metrics(run) | ({WHY: as_json(causes)} if causes else {}))
    write_json(out / "headline.json", headline(run))
