"""`rac.md`: tables 1 to 6 and figures 3 and 4 of the RAC paper, filled from this run."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from captioning.evaluation.estimates import Estimate
from captioning.experiment.variants import VariantConfig, variants_of
from captioning.reporting.image_counts import USES, image_counts
from captioning.reporting.markdown import page, points, table_or_line
from captioning.reporting.plots import plot_bars
from captioning.reporting.prototype_coverage import PARTS, coverage_note
from captioning.reporting.published import paper_label, paper_page, paper_table, published
from captioning.reporting.run import Run
from captioning.reporting.traces import can_trace
from captioning.reporting.wording import figure
from captioning.systems.registry import DEFAULT_SEARCH

# A variant that sets only these keys differs from `analogy` in nothing but its prototypes.
FREE: dict[str, Any] = {"systems": {}, "splits": None, "prototypes": {}}


class PrototypeSetting(NamedTuple):
    retriever: str
    count_: int


def _variants(run: Run) -> dict[tuple[PrototypeSetting, PrototypeSetting], str]:
    """The RAC rows that differ only in prototypes, keyed by (training, inference) settings."""
    found: dict[tuple[PrototypeSetting, PrototypeSetting], str] = {}
    variants = variants_of(run.params)
    for name, (matrix, _, model, key, system) in run.setups("common").items():
        entry, variant = matrix.models[model], run.rows["common"][name].variant
        if variant and replace(variants[variant], **FREE) != VariantConfig({}):
            continue
        values = [matrix.values("prototypes", model, stage) for stage in (None, key)]
        plain = entry.architecture == "analogy" and entry.options.get("pooling") != "mean"
        if (
            plain
            and not any(each.get("whole_pool") for each in values)
            and matrix.values("train", model).get("compose") is None
            and system.search_name == DEFAULT_SEARCH
            and not (system.rerank or system.self_critical or system.prior_weight)
        ):
            trained, given = (PrototypeSetting(v["retriever"], v.get("count", 3)) for v in values)
            found.setdefault((trained, given), name)
    return found


def _usual(run: Run) -> PrototypeSetting:
    return PrototypeSetting(
        run.params["prototypes"]["retriever"], run.params["prototypes"].get("count", 3)
    )


def by_retriever(run: Run) -> dict[str, str]:
    """A row that is given each retriever's prototypes, and if possible was trained with them too."""
    rows = sorted(_variants(run).items(), key=lambda each: each[0][0] == each[0][1])
    usual = _usual(run).count_
    return {given.retriever: name for (_, given), name in rows if given.count_ == usual}


def _grid(run: Run, varied: int, out: Path) -> str:
    """Recall as one prototype setting varies in training and at inference. `varied` indexes it."""
    cells: dict[str, dict[str, Estimate]] = {}
    shown: dict[tuple[str, str], str] = {}
    for (trained, given), name in sorted(_variants(run).items()):
        recall = run.estimate("common", name, "R")
        if recall and trained[1 - varied] == given[1 - varied] == _usual(run)[1 - varied]:
            row, column = f"trained with {trained[varied]}", f"given {given[varied]}"
            cells.setdefault(row, {})[column] = recall
            beside = (run.estimate("common", name, m) for m in run.beside_recall("common", run.top))
            shown[row, column] = "; ".join(
                [points(recall), *(figure(e) if e else "–" for e in beside)]
            )
    if len(shown) < 2:
        return ""
    columns = sorted({column for row in cells.values() for column in row})
    blocks = [
        f"Each cell has {run.recall} with its interval; noun false alarms; modifier false alarms; and "
        "pair precision. *Given* is the setting at inference.",
        table_or_line(
            ["Prototypes", *columns],
            ([row, *(shown.get((row, column), "–") for column in columns)] for row in cells),
        ),
    ]
    if len(cells) > 1:
        plot_bars(cells, columns, f"{run.recall}, %", out)
        blocks.append(f"![{run.recall} of each setting](plots/{out.name})")
    return page(*blocks).rstrip()


def _sizes(run: Run) -> str:
    paper = run.dataset == "coco"
    rows = [
        [
            split.name,
            ", ".join(split.split.made_by["targets"]) or "–",
            *(f"{count:,}" for count in image_counts(split)),
            *([published("rac_sizes")[split.kind]] if paper else []),
        ]
        for split in run.splits
    ]
    return table_or_line(
        ["Split", "Held out", *USES, *(["The paper's"] if paper else [])],
        rows,
        labels=2,
    )


def _hits(run: Run) -> str:
    rows: list[list[object]] = []
    systems = {"common": by_retriever(run), "rare": {_usual(run).retriever: "analogy"}}
    for kind, named in systems.items():
        for target, sizes in next(
            (s.pairs for s in run.results.get(kind, {}).values()), {}
        ).items():
            for retriever, system in named.items():
                shares = [run.estimate(kind, system, f"hits/{part}/{target}") for part in PARTS]
                hits = [round(share.value * sizes["images"]) if share else "–" for share in shares]
                if shares[-1]:
                    rows.append([target, retriever, *hits, sizes["images"]])
            if run.dataset == "coco" and (paper := published("rac_hits").get(target)):
                rows += [
                    [target, f"{r}, {paper_label(run, kind)}", *paper[r], paper["images"]]
                    for r in ("embed", "vse")
                ]
    if not rows:
        return ""
    note = (
        f"For each held-out pair or rare concept, the table counts the {run.part} images whose "
        "prototype captions contain the noun, the modifier, or both. The two words may come from "
        "different prototypes. The retriever `embed` is the `embed` model of params.yaml, which is "
        "CLIP in the paper."
    )
    header = ["Target", "Retriever", *PARTS.values(), "All images"]
    return f"{note}\n\n{table_or_line(header, rows, labels=2)}"


def rac_page(run: Run, has_gallery: bool, prototypes: str, out: Path) -> str:
    """`prototypes` is the sentence that names the file of each image's prototypes, if there is one."""
    plots, examples = out / "plots", ""
    if has_gallery and any(can_trace(run, split, "analogy") for split in run.splits):
        examples = (
            "`gallery/README.md` shows images with their prototypes, and each word's attention."
        )
    sections = {
        "Table 1 (images in each split)": _sizes(run),
        "Table 2 (held-out pairs)": paper_table(run, "rac_2_common", out),
        "Table 2 (rare concepts)": paper_table(run, "rac_2_rare", out),
        "Table 3 (the standard split)": paper_table(run, "rac_3", out),
        f"Table 4 ({run.recall} by category)": paper_table(run, "rac_4", out),
        "Tables 5 and 6 (concepts found in the prototypes)": _hits(run),
        "Figure 3 (the number of prototypes)": _grid(run, 1, plots / "prototype_counts.png"),
        "Figure 4 (the retriever)": _grid(run, 0, plots / "retrievers.png"),
        "Section 4.4.2 (attention against mean pooling)": paper_table(run, "rac_pooling", out),
        "Figure 5 (examples)": f"{examples} {prototypes}".strip(),
    }
    intro = "Tables are numbered as in Shi et al. (2021). Tables 1, 5 and 6 count images."
    return paper_page(run, "RAC", f"{intro} {coverage_note(run)}".rstrip(), sections)
