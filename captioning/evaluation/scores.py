"""A system's scores, and the Parquet file in which the pipeline stores them."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from captioning.evaluation.estimates import Estimate, from_draws_alone
from captioning.store.artifacts import Header, read_table, write_table

BASELINE = "updown"  # or, in a run without it, the first system
# The fields stored beside an estimate's draws. A field that an older file lacks takes its default.
STORED = {"value": float, "images": float, "weight": float, "signed": bool, "lower_is_better": bool}
STORED |= dict.fromkeys(("step", "unseen_variance", "bias_up", "bias_down"), float)


@dataclass(frozen=True)
class Scores:
    """One system's estimates by name. Breakdowns have slashes, as in `R@5/pair/black_cat`."""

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
        """Subtract score by score. The intervals within one breakdown get a Bonferroni correction."""
        gaps = {
            n: e - other.estimates[n] for n, e in self.estimates.items() if n in other.estimates
        }
        rows = Counter(name.rpartition("/")[0] for name in gaps if "/" in name)
        return Scores(
            self.images,
            {
                n: replace(gap, comparisons=rows[n.rpartition("/")[0]] or 1)
                for n, gap in gaps.items()
            },
        )

    def to_dict(self) -> dict[str, Any]:
        breakdown = {name: e.value for name, e in self.estimates.items() if "/" in name}
        return {
            **self.headline,
            "images": self.images,
            **({"pairs": self.pairs} if self.pairs else {}),
            **self.details,
            **({"breakdown": breakdown} if breakdown else {}),
            "intervals": {name: e.ends for name, e in self.estimates.items()},
        }


def on_sample_of(row: str) -> str:
    """Name the baseline's scores on the subset of images on which this row was scored."""
    return f"{row}@baseline"


def write_scores(path: Path, systems: Mapping[str, Scores], made_by: Mapping[str, Any]) -> None:
    rows = [
        {"system": system, "metric": name, "draws": estimate.draws}
        | {key: kind(getattr(estimate, key)) for key, kind in STORED.items()}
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
        found = Estimate(draws=np.array(row["draws"]), **{k: row[k] for k in STORED if k in row})
        systems[row["system"]].estimates[row["metric"]] = (
            found if "step" in row else from_draws_alone(found)
        )
    return systems, made_by
