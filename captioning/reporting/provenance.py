"""`setup.md`: the data, back ends, settings and seeds that produced a report."""

from typing import Any

from captioning.base.plugins import is_plugin
from captioning.datasets.copies import UNCHECKED
from captioning.experiment.conditions import seeds_of
from captioning.reporting.comparable import lists_note, regions_note
from captioning.reporting.cuts import cuts_table, gather_cuts
from captioning.reporting.markdown import escape, listed, table_or_line
from captioning.reporting.run import Run
from captioning.store.artifacts import read_header, read_table
from captioning.store.features import RegionStore
from captioning.store.layout import BASE, DATASET, EMBED, PARSES, REGIONS

CREDITS = {
    "scenes": "generated scenes, with captions from templates",
    "flickr8k": "Flickr8k (Hodosh, Young and Hockenmaier 2013)",
    "coco": "COCO 2014 (Lin et al. 2014), with the lists of Karpathy and Fei-Fei (2015)",
    "own": "your own",
}
OWN = ("options", "network", "prototypes", "train")  # a model's own settings
SIZES = ("Training images", "Validation images", "Test images", "Vocabulary size", "Best epoch")


def precision(run: Run) -> str:
    """The `precision` setting, and the precision of training if the checkpoints record it."""
    models = (model for split in run.splits for model in split.models.values())
    used = sorted({model["training"].get("precision") for model in models} - {None})
    setting = str(run.params.get("precision") or "not set")
    return f"{setting}; trained in {' and '.join(used)}" if used else setting


def flow_notes(run: Run) -> str:
    """How a flow's run differed from the workspace's params.yaml."""
    report = run.params["report"]
    titles = {"overrides": "This run overrode params.yaml", "left_out": "This run left out"}
    return " ".join(
        f"**{title}:** {escape('; '.join(report[key]))}."
        for key, title in titles.items()
        if report.get(key)
    )


def provenance(run: Run) -> list[str]:
    lists, data = read_table(DATASET / "lists.parquet", "lists")
    store, params = RegionStore(REGIONS), run.params
    embeddings = EMBED / "images.parquet" if f"embed@{BASE}" in run.plan.stages else None
    rewarded = {
        listed(model["training"]["self_critical"])
        for split in run.splits
        for model in split.self_critical.values()
    }
    counts = {len(store[image].features) for image in range(len(store))}
    regions = f"{min(counts)} to {max(counts)}" if len(counts) > 1 else min(counts)
    rows: list[list[Any]] = [
        ["Data", f"{CREDITS[data['dataset']]}; {len(lists):,} images"],
        ["Reader", run.dataset if is_plugin(run.dataset) else None],
        *(
            ["Images left out", f"{reason}: {len(names)}"]
            for reason, names in data["left_out"].items()
        ),
        ["Copies not checked", data.get(UNCHECKED) and f"{data[UNCHECKED]:,} images"],
        [
            "Regions",
            f"{regions} × {store.width}; {listed(store.made_by, 'first', 'total')}",
        ],
        ["Parser", listed(read_header(PARSES / "words.parquet", "words"))],
        ["Prototypes", listed(run.params["prototypes"])],
        [
            "Embeddings",
            listed(read_header(embeddings, "embeddings")) if embeddings else None,
        ],
        ["VSE", listed(run.params["vse"]) if run.plan.of_kind("vse") else None],
        ["Planner", listed(params.get("planner", {})) or None],
        ["Evidence", listed(params.get("evidence", {})) or None],
        ["Network", listed(params["network"])],
        ["Training", listed(params["train"], "checkpoint_seconds")],
        *(
            [f"Architecture of {name}", entry.architecture]
            for name, entry in run.matrix.models.items()
            if is_plugin(entry.architecture)
        ),
        *(["Self-critical training", text] for text in sorted(rewarded)),
        *(
            [name, "; ".join(f"{key}: {listed(values)}" for key, values in own.items())]
            for name, entry in run.matrix.models.items()
            if (own := {key: values for key in OWN if (values := getattr(entry, key))})
        ),
        ["Numeric precision", precision(run)],
        ["Seeds", ", ".join(map(str, seeds_of(params)))],
        *([f"Variant {name}", listed(own)] for name, own in (params.get("variants") or {}).items()),
        *(
            [f"External row {name}", listed(own)]
            for name, own in (params.get("outside") or {}).items()
        ),
    ]
    sizes = [
        [
            split.name,
            *(
                f"{len(images):,}"
                for images in (split.split.train, split.split.val, split.split.test)
            ),
            f"{split.words:,}",
            ", ".join(
                f"{name} {m['training']['best']['epoch']}" for name, m in split.models.items()
            ),
        ]
        for split in run.splits
    ]
    notes = [flow_notes(run), *(lists_note(run, split) for split in run.splits)]
    notes += [regions_note()] if run.dataset == "coco" else []
    return [
        "\n".join(f"- **{name}:** {escape(text)}" for name, text in rows if text is not None),
        table_or_line(["Split", *SIZES], sizes),
        cuts_table(gather_cuts(run)),
        *filter(None, notes),
    ]
