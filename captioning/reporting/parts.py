"""The page that tests RAC's parts one by one."""

from captioning.reporting.markdown import page, table
from captioning.reporting.run import Run, SplitRun

LOSSES = {"loss": "Own pairs", "loss_borrowed": "Another image's", "loss_without": "None"}


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def _hits(split: SplitRun) -> list[list[object]]:
    return [
        [
            split.name,
            model,
            name,
            counts["images"],
            *(counts.get(k, "–") for k in ("noun", "other", "all")),
        ]
        for model, targets in split.scoring["hits"].items()
        for name, counts in targets.items()
    ]


def parts_page(run: Run) -> str:
    probed = [
        (split.name, name, probes)
        for split in run.splits
        for name, model in split.models.items()
        if "landed" in (probes := model["training"]["probes"])
    ]
    leads = [
        f"- On `{split}`, the attention of `{model}` lands on the right word {_percent(p['landed'])}% of "
        f"the time (chance: {_percent(p['landed_by_chance'])}%), and another image's pairs change the loss "
        f"by {p['loss_borrowed'] - p['loss']:+.3f}."
        for split, model, p in probed
    ]
    precision = [
        [
            s.name,
            s.entities["labels"],
            s.entities["top"],
            *(_percent(s.entities["precision"][p]) for p in ("train", "val")),
        ]
        for s in run.splits
    ]
    attention = [
        [split, model, *(_percent(p[k]) for k in ("offered", "landed", "landed_by_chance"))]
        for split, model, p in probed
    ]
    losses = [[split, model, *(f"{p[k]:.3f}" for k in LOSSES)] for split, model, p in probed]
    hits = [row for split in run.splits for row in _hits(split)]
    return page(
        f"# Do RAC's parts work? ({run.params['profile']})",
        "\n".join(leads),
        "These are checks, not scores: they carry no intervals.",
        "## Are the predicted entities right?",
        "The percentage of an image's top entities that its captions have. Training images are "
        "predicted out of fold, so their figure should be close to validation's.",
        table(["Split", "Labels", "Top", "Training", "Validation"], precision),
        "## Do the prototypes cover the concepts?",
        f"Of the {run.part} images of each pair or rare concept, those whose prototypes have its noun, "
        "its other word, and all its words.",
        table(["Split", "Model", "Target", "Images", "Noun", "Other", "All"], hits, labels=3),
        "## Does analogy attention land on the right word?",
        "Over validation references. *Offered* is the percentage of their tokens that some pair has; "
        "*landed* the percentage of those at which such a pair gets the most weight.",
        table(["Split", "Model", "Offered", "Landed", "By chance"], attention, labels=2),
        "## Does the output depend on the pairs?",
        "Cross-entropy a token on the same references.",
        table(["Split", "Model", *LOSSES.values()], losses, labels=2),
    )
