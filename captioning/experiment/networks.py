"""The distinct trained networks behind a split's rows, which the `diagnose` stage examines."""

from collections.abc import Mapping
from dataclasses import dataclass

from captioning.base.files import digest
from captioning.experiment.rows import PlannedRow


@dataclass(frozen=True)
class TrainedNetwork:
    """A checkpoint at the first seed, with the rows that decode it by any search."""

    condition: str
    own: list[str]  # the inputs that the condition does not share with its split
    model: str
    system: str  # the first of those rows' systems, whose prototypes the model is given
    self_critical: bool
    step: int | None
    rows: list[str]


def trained_networks(rows: Mapping[str, PlannedRow]) -> list[TrainedNetwork]:
    found: dict[str, TrainedNetwork] = {}
    for name, row in rows.items():
        files, config = row.first.files, row.first.systems[row.system][1]
        weights = config.self_critical, config.step
        network = TrainedNetwork(files.name, files.own, row.model, row.system, *weights, [])
        key = digest([files.name, row.model, *weights, config.prototypes])
        found.setdefault(key, network).rows.append(name)
    return list(found.values())
