"""How a run's conditions differ from the papers', each with a short name for a table of claims."""

import math
from collections.abc import Collection

from captioning.reporting.comparable import differences, regions_note
from captioning.reporting.markdown import escape
from captioning.reporting.published import graph_note
from captioning.reporting.run import Run

PAPERS_TRAINING = (
    "RAC's paper has LSTMs of 1,000 units and about 237,000 steps of Adam, and CNM's has 512 units "
    "and about 50,000 steps."
)
OF_SPLITS = {"common": "pairs", "rare": "concepts", "standard": "images"}
OF_ARCHITECTURES = {"analogy": "entities", "modules": "word lists"}


def _span(numbers: Collection[int]) -> str:
    return " to ".join(f"{each:,}" for each in sorted({min(numbers), max(numbers)}))


def _everywhere(run: Run) -> dict[str, str]:
    found = {"regions": regions_note().replace("**", "")}
    if run.dataset != "coco":
        images = _span([len(split.split.train) for split in run.splits])
        found["data"] = (
            f"This run trains on {images} images of {escape(run.dataset)}, and the papers on 72,000 "
            "to 113,000 of COCO."
        )
    trainings = [
        (model["training"]["config"], len(split.split.train))
        for split in run.splits
        for model in split.models.values()
    ]
    optimizers = {config.get("optimizer", "adam").capitalize() for config, _ in trainings}
    if run.dataset != "coco" or optimizers - {"Adam"}:
        steps = _span([c["epochs"] * math.ceil(n / c["images_per_batch"]) for c, n in trainings])
        found["training"] = (
            f"This run has LSTMs of {run.params['network'].get('hidden', 1000):,} units and {steps} "
            f"steps of {' or '.join(sorted(optimizers))}. {PAPERS_TRAINING}"
        )
    return found


def _particular(run: Run) -> dict[str, str]:
    splits = {name: " ".join(differences(run, kind)) for kind, name in OF_SPLITS.items()}
    if run.dataset != "coco":
        splits["pairs"] = (
            "This run has pairs of its own, and trains on no caption that has both words of one. "
            "The paper's split keeps a caption whose parse does not link the two words."
        )
        splits["concepts"] = "This run's rare concepts are not the paper's."
    return splits | {
        "entities": "RAC's retriever covers entities that a noisy-or layer predicts. The paper has a "
        "pretrained scene-graph parser.",
        "word lists": "CNM's word lists are derived from the training captions, since the paper's "
        "are not published.",
        "metric": graph_note(run),
    }


class Conditions:
    def __init__(self, run: Run) -> None:
        self.run, self.everywhere = run, _everywhere(run)
        self.texts = {k: v for k, v in (self.everywhere | _particular(run)).items() if v}

    def of(self, kind: str, rows: Collection[str], metric: str) -> list[str]:
        """Name the conditions that differ for a claim about these rows."""
        setups = [setup for key, setup in self.run.setups(kind).items() if key in rows]
        architectures = (setup.matrix.models[setup.model].architecture for setup in setups)
        names = [*self.everywhere, OF_SPLITS[kind], *map(OF_ARCHITECTURES.get, architectures)]
        names += ["metric"] if metric.startswith("graph") else []
        return [name for name in self.texts if name in names]

    def listed(self, names: Collection[str]) -> str:
        return "\n".join(
            f"- **{name.capitalize()}.** {text}"
            for name, text in self.texts.items()
            if name in names
        )
