"""The page that tests the models' parts one by one."""

from captioning.reporting.markdown import page, table
from captioning.reporting.run import Run

LOSSES = {"loss": "Own pairs", "loss_borrowed": "Another image's", "loss_without": "None"}


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def _probed(run: Run, having: str) -> list[tuple[str, str, dict[str, float]]]:
    return [
        (split.name, name, probes)
        for split in run.splits
        for name, model in split.models.items()
        if having in (probes := model["training"]["probes"])
    ]


def _others(run: Run) -> list[str]:
    blocks = []
    if ranked := _probed(run, "ranked_first"):
        rows = [
            [
                *where,
                _percent(p["ranked_first"]),
                _percent(p["ranked_first_by_chance"]),
                f"{p['ranking_weight']:.2f}",
            ]
            for *where, p in ranked
        ]
        blocks += [
            "## Does UR rank?",
            "The percentage of validation references that pick their own image out of 25, and the weight "
            "that GradNorm ended by giving the ranking loss. The two weights add up to 2.",
            table(["Split", "Model", "Own image", "By chance", "Weight"], rows, labels=2),
        ]
    if composed := _probed(run, "module_chosen"):
        rows = [
            [*where, _percent(p["module_chosen"]), _percent(p["attribute_right"])]
            for *where, p in composed
        ]
        blocks += [
            "## Do CNM's modules work?",
            "Of validation references' attribute words, the percentage at which the word's module gets "
            "the most attention, and that at which the word is its module's first choice.",
            table(["Split", "Model", "Right module", "Right word"], rows, labels=2),
        ]
    return blocks


def parts_page(run: Run) -> str:
    probed = _probed(run, "landed")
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
        if s.entities
    ]
    attention = [
        [split, model, *(_percent(p[k]) for k in ("offered", "landed", "landed_by_chance"))]
        for split, model, p in probed
    ]
    losses = [[split, model, *(f"{p[k]:.3f}" for k in LOSSES)] for split, model, p in probed]
    return page(
        f"# Do the models' parts work? ({run.params['profile']})",
        "\n".join(leads),
        "These are checks, not scores: they carry no intervals.",
        "## Are the predicted entities right?",
        "The percentage of an image's top entities that its captions have. Training images are "
        "predicted out of fold, so their figure should be close to validation's.",
        table(["Split", "Labels", "Top", "Training", "Validation"], precision),
        "## Does analogy attention land on the right word?",
        "Over validation references. *Offered* is the percentage of their tokens that some pair has; "
        "*landed* the percentage of those at which such a pair gets the most weight.",
        table(["Split", "Model", "Offered", "Landed", "By chance"], attention, labels=2),
        "## Does the output depend on the pairs?",
        "Cross-entropy a token on the same references.",
        table(["Split", "Model", *LOSSES.values()], losses, labels=2),
        *_others(run),
    )
