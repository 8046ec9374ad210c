"""Made-up runs, for the report's pages: each row is a few rates, and no model is trained."""

from types import SimpleNamespace

import numpy as np

from captioning.evaluation.estimates import Bootstrap, mean
from captioning.evaluation.scores import Scores
from captioning.reporting.rows import Row, readable
from captioning.reporting.run import Run


def made_scores(recall, alarms, cider, images):
    """The first images are the hits, so that rows with like rates agree image by image."""
    place, draw = (np.arange(images) + 0.5) / images, Bootstrap(images)
    hit, alarm = (place < recall).astype(float), (place[::-1] < alarms).astype(float)
    values = {"CIDEr": cider * (0.5 + place)}
    for k in (1, 5):
        values |= {f"R@{k}": hit, f"noun_false_alarms@{k}": alarm, f"net_recall@{k}": hit - alarm}
    values |= {f"{name}/pair/black_dog": each for name, each in values.items() if "@" in name}
    estimates = {name: draw(mean(each)) for name, each in values.items()}
    nouns = {"noun_images": {"black_dog": images}}
    return Scores(images, estimates, {"black_dog": {"images": images}}, nouns)


def made_run(given, images=400, **described):
    """`given` has (recall, noun false alarms, CIDEr) for each row, or a list of those by seed."""
    rows, seeds = {}, {}
    for key, rates in given.items():
        each = rates if isinstance(rates, list) else [rates]
        scale = key in ("blind", "people")
        row = {"role": "scale"} if scale else {"system": key, "model": key, "open": False}
        row |= {"seeds": list(range(len(each))), "single": key == "people"}
        row |= described.get(key, {})
        size = row.pop("images", images)
        rows[key] = Row(key, readable(key), **row)
        seeds[key] = [made_scores(*own, size) for own in each]
    scoring = {"part": "test", "top": 5, "categories": {}}
    split = SimpleNamespace(name="common", kind="common", scoring=scoring, scores={}, systems={})
    params = {"profile": "own", "prepare": {"dataset": "own"}}
    return Run.of(params, None, [split], {"common": rows}, {"common": seeds})
