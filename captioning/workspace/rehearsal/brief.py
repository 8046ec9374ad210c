"""A workspace's parameters, with each loop cut short. Back ends, widths and batches stay."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from math import ceil
from typing import Any

from captioning.experiment.matrix import Matrix
from captioning.experiment.narrowing import everything, restrict
from captioning.experiment.params import check_params
from captioning.experiment.variants import seeds_of
from captioning.training.config import TrainConfig
from captioning.workspace.rehearsal.sample import Survey

# A model that has learned a little ends its captions at once. One that has learned nothing goes
# on to the last word, which is then set to about a real caption's length.
RATE, WORDS = 1e-7, 14
CHANGES: dict[str, dict[str, Any]] = {
    "train": {"epochs": 1, "learning_rate": RATE},
    "self_critical": {"epochs": 1, "learning_rate": RATE},
    "vse": {"epochs": 2},
    "entities": {"epochs": 2},
    "planner": {"epochs": 2},
    "evidence": {"epochs": 2, "nouns": 4, "modifiers": 7},  # each pair is a text to encode
    "prototypes": {"duplicate_similarity": 1},
}
COUNTS = {
    "entities": "min_images",
    "planner": "min_count",
    "evidence": "min_count",
    "vocabulary": "min_count",
}


def stand_ins(params: Mapping[str, Any]) -> dict[str, str]:
    """For each split, the one that is rehearsed: the first of its kind that has the same rows."""
    first: dict[object, str] = {}
    rows, found = everything(params), {}
    for name, split in params["splits"].items():
        if own := frozenset(row for place, row in rows if place == name):
            found[name] = first.setdefault((split["kind"], own), name)
    return found


def shortened(real: dict[str, Any], survey: Survey) -> dict[str, Any]:
    params, typed, matrix = deepcopy(real), asdict(check_params(real)), Matrix(real)
    kept = set(stand_ins(real).values())
    restrict(params, {(split, row) for split, row in everything(real) if split in kept})
    params["seeds"] = seeds_of(real)[:2]
    params["detector"]["steps"] = 10
    changes = deepcopy(CHANGES)
    for section, key in COUNTS.items():
        least = ceil(typed[section][key] * survey.sampled / survey.images)
        changes.setdefault(section, {})[key] = least
    if not survey.on_gpu:  # which runs all steps for all beams anyway
        params["decode"]["max_words"] = min(WORDS, typed["decode"]["max_words"])
        changes["train"]["validation_max_words"] = min(
            WORDS, typed["train"]["validation_max_words"]
        )
    for section, keys in changes.items():
        params[section] = params.get(section, {}) | keys
        for entry in (*params["models"].values(), *(params.get("variants") or {}).values()):
            if entry.get(section):
                entry[section] = entry[section] | keys
    for name, entry in params["models"].items():  # one process, on its share of each batch
        if (train := matrix.setting(TrainConfig, "train", name)).processes > 1:
            share = ceil(train.images_per_batch / train.processes)
            entry["train"] = entry.get("train", {}) | {"processes": 1, "images_per_batch": share}
    for entry in (params.get("outside") or {}).values():
        entry["sample"] = None
    for name in params["splits"].keys() & survey.lists.keys():
        params["splits"][name]["lists"] = survey.lists[name]
    params["report"]["gallery"] = min(typed["report"]["gallery"], 1)
    return params
