"""What produced a report: data, backends, sizes, seed, hardware and time."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from captioning.base.outside import is_outside
from captioning.base.textfiles import read_json
from captioning.reporting.comparable import lists_note, regions_note
from captioning.reporting.markdown import escape, page, table
from captioning.reporting.run import Run
from captioning.store.artifacts import read_header, read_table
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, EMBED, PARSES, REGIONS, TIMES, SplitFiles

CREDITS = {
    "scenes": "generated scenes, with captions from templates",
    "flickr8k": "Flickr8k (Hodosh, Young and Hockenmaier 2013)",
    "coco": "COCO 2014 (Lin et al. 2014), with the lists of Karpathy and Fei-Fei (2015)",
    "own": "your own",
}
OWN = ("options", "network", "prototypes", "train")  # a model's own settings


def _listed(values: Mapping[str, Any], *without: str) -> str:
    return ", ".join(f"{key} {value}" for key, value in values.items() if key not in without)


def _precision(run: Run) -> str:
    """The first release's checkpoints do not say theirs."""
    models = (model for split in run.splits for model in split.models.values())
    used = sorted({model["training"].get("precision") for model in models} - {None})
    return (
        f"{run.params.get('precision') or 'not set'}"
        + f"; trained in {' and '.join(used)}" * bool(used)
    )


def provenance(run: Run) -> list[str]:
    lists, data = read_table(DATASET / "lists.parquet", "lists")
    store, params = RegionStore(REGIONS), run.params
    embeddings, vse = (
        EMBED / "images.parquet",
        SplitFiles(run.splits[0].name).vse / "images.parquet",
    )
    rewarded = {
        _listed(model["training"]["self_critical"])
        for split in run.splits
        for model in split.self_critical.values()
    }
    rows: list[list[Any]] = [
        ["Data", f"{CREDITS[data['dataset']]}; {len(lists):,} images"],
        ["Reader", run.dataset if is_outside(run.dataset) else None],
        *(["Left out", f"{reason}: {len(names)}"] for reason, names in data["left_out"].items()),
        [
            "Regions",
            f"{len(store[0].features)} × {store.width}; {_listed(store.made_by, 'first', 'total')}",
        ],
        ["Parser", _listed(read_header(PARSES / "words.parquet", "words"))],
        ["Prototypes", _listed(run.params["prototypes"])],
        [
            "Embeddings",
            _listed(read_header(embeddings, "embeddings")) if embeddings.exists() else None,
        ],
        ["VSE", _listed(run.params["vse"]) if vse.exists() else None],
        ["Planner", _listed(params.get("planner", {})) or None],
        ["Network", _listed(params["network"])],
        ["Training", _listed(params["train"], "checkpoint_seconds")],
        *(
            [f"Architecture of {name}", entry.architecture]
            for name, entry in run.matrix.models.items()
            if is_outside(entry.architecture)
        ),
        *(["Self-critical training", text] for text in sorted(rewarded)),
        *(
            [name, "; ".join(f"{key}: {_listed(values)}" for key, values in own.items())]
            for name, entry in run.matrix.models.items()
            if (own := {key: values for key in OWN if (values := getattr(entry, key))})
        ),
        ["Precision", _precision(run)],
        ["Seed", params["seed"]],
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
    notes = [lists_note(run, split) for split in run.splits]
    notes += [regions_note()] if run.dataset == "coco" else []
    return [
        "\n".join(f"- **{name}:** {escape(text)}" for name, text in rows if text is not None),
        table(["Split", "Train", "Validation", "Test", "Words", "Best epoch"], sizes),
        *filter(None, notes),
    ]


def time_page(run: Run) -> str:
    """Apart from the other pages and no output of DVC's, since it differs from run to run."""
    splits = [split.name for split in run.splits]
    current = {
        "",
        *splits,
        *(f"{split}-{model}" for split in splits for model in run.matrix.models),
    }
    paths = sorted(TIMES.glob("*.json"), key=lambda path: path.stat().st_mtime)
    records = {
        path.stem: read_json(path)
        for path in paths
        if path.stem.partition("@")[2] in current and path.stem != "report"
    }
    machines = defaultdict(list)
    for name, record in records.items():
        machines[record["hardware"]].append([name, f"{record['seconds']:,.0f}"])
    return page(
        f"# Hardware and time: {run.params['profile']}",
        f"These stages took {sum(r['seconds'] for r in records.values()) / 60:.1f} minutes in all. Each "
        "figure is the wall time of the stage's latest run in this workspace, without DVC's own work. "
        "Stages that ran side by side slowed each other. "
        "A stage whose output came from elsewhere, such as a cache, is not listed.",
        *(
            f"## {escape(name)}\n\n{table(['Stage', 'Seconds'], rows)}"
            for name, rows in machines.items()
        ),
    )
