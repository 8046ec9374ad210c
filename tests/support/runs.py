"""Made-up runs, for the report's pages: each row is a few rates, and no model is trained."""

from types import SimpleNamespace

import numpy as np

from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.measures import mean, share
from captioning.evaluation.scores import Scores, on_sample_of
from captioning.reporting.rows import ReportRow, readable
from captioning.reporting.run import Run


def made_scores(recall, alarms, cider, precision=0.4, *, images):
    """The first images are the hits, so that rows with like rates agree image by image."""
    place, draw = (np.arange(images) + 0.5) / images, Bootstrap(images)
    hit, alarm, every = place < recall, place[::-1] < alarms, np.ones(images)
    found = {"CIDEr": draw(mean(cider * (0.5 + place)))}
    found["pair_precision"] = draw(share(place < precision, every))
    for k in (1, 5):
        found[f"R@{k}"] = draw(share(hit, every))
        found[f"noun_false_alarms@{k}"] = draw(share(alarm, every, lower_is_better=True))
        found[f"net_recall@{k}"] = found[f"R@{k}"] - found[f"noun_false_alarms@{k}"]
    found |= {f"{name}/pair/black_dog": each for name, each in found.items() if "@" in name}
    nouns = {"noun_images": {"black_dog": images}}
    return Scores(images, found, {"black_dog": {"images": images}}, nouns)


def made_run(given, images=400, **described):
    """`given` has the arguments of `made_scores` for each row, or a list of those by seed."""
    rows, seeds, on_samples = {}, {}, {}
    for key, rates in given.items():
        each = rates if isinstance(rates, list) else [rates]
        scale = key in ("blind", "people")
        row = {"role": "scale"} if scale else {"system": key, "model": key, "open": False}
        row |= {"seeds": list(range(len(each))), "single": key == "people"}
        row |= described.get(key, {})
        size = row.pop("images", images)
        rows[key] = ReportRow(key, readable(key), **row)
        seeds[key] = [made_scores(*own, images=size) for own in each]
        if rows[key].sample:
            on_samples[on_sample_of(key)] = made_scores(0.1, 0, 0.3, images=size)
    scoring = {"part": "test", "top": 5, "categories": {}}
    split = SimpleNamespace(
        name="common", kind="common", scoring=scoring, scores=on_samples, systems={}
    )
    params = {"profile": "own", "prepare": {"dataset": "own"}}
    return Run.of(params, None, [split], {"common": rows}, {"common": seeds})
