"""RAC's tables 1 to 6, and figures 3 and 4."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from captioning.evaluation.estimates import Estimate
from captioning.experiment.variants import VariantConfig, variants_of
from captioning.reporting.image_counts import USES, image_counts
from captioning.reporting.markdown import page, points, table
from captioning.reporting.plots import plot_bars
from captioning.reporting.published import NOT_RUN, paper_label, paper_table, preface, published
from captioning.reporting.run import Run
from captioning.reporting.wording import figure, warning

PARTS = {"noun": "With the noun", "other": "With the modifier", "all": "With both"}
FREE: dict[str, Any] = {"systems": {}, "splits": None, "prototypes": {}}  # a variant may set these


class Choice(NamedTuple):
    retriever: str
    count_: int


def _variants(run: Run) -> dict[tuple[Choice, Choice], str]:
    """Systems that are `analogy` but for their prototypes: by those in training, and at inference."""
    found: dict[tuple[Choice, Choice], str] = {}
    variants = variants_of(run.params)
    for name, (matrix, _, model, key, system) in run.setups("common").items():
        entry, variant = matrix.models[model], run.rows["common"][name].variant
        if variant and replace(variants[variant], **FREE) != VariantConfig({}):
            continue
        plain = entry.architecture == "analogy" and entry.options.get("pooling") != "mean"
        if (
            plain
            and system.search_name == "beam"
            and not (system.rerank or system.self_critical or system.prior_weight)
        ):
            values = [matrix.values("prototypes", model, stage) for stage in (None, key)]
            trained, given = (Choice(v["retriever"], v.get("count", 3)) for v in values)
            found.setdefault((trained, given), name)
    return found


def _usual(run: Run) -> Choice:
    return Choice(run.params["prototypes"]["retriever"], run.params["prototypes"].get("count", 3))


def by_retriever(run: Run) -> dict[str, str]:
    return {
        given.retriever: name
        for (trained, given), name in _variants(run).items()
        if trained == given and given.count_ == _usual(run).count_
    }


def _grid(run: Run, varied: int, out: Path) -> Iterator[str]:
    """Recall, as one field of `Choice` varies in training and at inference."""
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
    if not cells:
        yield NOT_RUN
        return
    columns = sorted({column for row in cells.values() for column in row})
    yield table(
        [f"{run.recall}; noun and modifier false alarms; pair precision", *columns],
        ([row, *(shown.get((row, column), "–") for column in columns)] for row in cells),
    )
    if len(cells) > 1:
        plot_bars(cells, columns, f"{run.recall}, %", out)
        yield f"![{run.recall} of each](plots/{out.name})"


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
    return table(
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
    return (
        table(["Target", "Retriever", *PARTS.values(), "Of images"], rows, labels=2)
        if rows
        else NOT_RUN
    )


def rac_page(run: Run, out: Path) -> str:
    plots = out / "plots"
    return page(
        f"# RAC's tables: {run.params['profile']}",
        warning(run),
        f"Numbered as in Shi et al. (2021). Tables 1, 5 and 6 count images. {preface(run)}",
        "## Table 1: the splits",
        _sizes(run),
        "## Table 2: held-out pairs",
        paper_table(run, "rac_2_common", out),
        "## Table 2: rare concepts",
        paper_table(run, "rac_2_rare", out),
        "## Table 3: the standard split",
        paper_table(run, "rac_3", out),
        f"## Table 4: {run.recall} by category",
        paper_table(run, "rac_4", out),
        "## Tables 5 and 6: the prototypes' concept hits",
        f"Of each target's {run.part} images, the number whose prototypes have its noun, its modifier, "
        "and both. These are counts of images, as in the paper, and not scores. The retriever `embed` "
        "is params.yaml's `embed` model: CLIP in the paper.",
        _hits(run),
        "## Figure 3: the number of prototypes",
        *_grid(run, 1, plots / "prototype_counts.png"),
        "## Figure 4: the retriever",
        *_grid(run, 0, plots / "retrievers.png"),
        "## Section 4.4.2: attention against the mean",
        paper_table(run, "rac_pooling", out),
        "## Figure 5: examples",
        "`gallery/README.md` has queries with their prototypes, and what each word attended to.",
    )
