"""What scoring gives, and how the pipeline stores it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from captioning.evaluation.estimates import Estimate
from captioning.store.artifacts import Header, read_table, write_table


@dataclass(frozen=True)
class Scores:
    """A breakdown's names have slashes: `R@5/pair/black_cat`, `R@5/category/...`."""

    images: int
    estimates: dict[str, Estimate]
    pairs: dict[str, dict[str, int]] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # further keys of the JSON

    def __post_init__(self) -> None:
        defined = {name: e for name, e in self.estimates.items() if not math.isnan(e.value)}
        object.__setattr__(self, "estimates", defined)

    @property
    def headline(self) -> dict[str, float]:
        return {name: e.value for name, e in self.estimates.items() if "/" not in name}

    def __sub__(self, other: "Scores") -> "Scores":
        shared = (name for name in self.estimates if name in other.estimates)
        return Scores(self.images, {k: self.estimates[k] - other.estimates[k] for k in shared})

    def __or__(self, other: "Scores") -> "Scores":
        """With further metrics, of the same images."""
        estimates, details = self.estimates | other.estimates, self.details | other.details
        return Scores(self.images, estimates, self.pairs | other.pairs, details)

    def to_dict(self) -> dict[str, Any]:
        breakdown = {name: e.value for name, e in self.estimates.items() if "/" in name}
        return {
            **self.headline,
            "images": self.images,
            **({"pairs": self.pairs} if self.pairs else {}),
            **self.details,
            **({"breakdown": breakdown} if breakdown else {}),
            "intervals": {name: list(e.interval) for name, e in self.estimates.items()},
        }


def write_scores(path: Path, systems: Mapping[str, Scores], made_by: Mapping[str, Any]) -> None:
    rows = [
        {"system": system, "metric": name, "value": estimate.value, "draws": estimate.draws}
        for system, scores in systems.items()
        for name, estimate in scores.estimates.items()
    ]
    counts = [[system, s.images, list(s.pairs.items())] for system, s in systems.items()]
    details = {system: scores.details for system, scores in systems.items()}
    header = {**made_by, "counts": counts, "details": details}
    write_table(path, pa.Table.from_pylist(rows), "scores", header)


def read_scores(path: Path) -> tuple[dict[str, Scores], Header]:
    table, made_by = read_table(path, "scores")
    systems = {
        name: Scores(images, {}, dict(pairs), made_by.get("details", {}).get(name, {}))
        for name, images, pairs in made_by["counts"]
    }
    for row in table.to_pylist():
        systems[row["system"]].estimates[row["metric"]] = Estimate(
            row["value"], np.array(row["draws"])
        )
    return systems, made_by
