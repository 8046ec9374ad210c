"""Find the report rows that an earlier run finished and that are still up to date.

A run of only some splits or systems keeps those rows in its report.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import cache

from captioning.experiment.conditions import Condition
from captioning.experiment.external import external_on, external_runs
from captioning.experiment.narrowing import RowSelection, everything
from captioning.experiment.plan import Plan
from captioning.experiment.rows import PlannedRow
from captioning.store.layout import BASE, SplitFiles
from flows.graph import Pipeline


def with_captions(plan: Plan) -> RowSelection:
    """Return the rows whose captions exist on disk."""

    def has_captions(split: str, name: str) -> bool:
        row = plan.rows(split).get(name)
        return (row.captions(row.first) if row else SplitFiles(split).external(name)).exists()

    return {cell for cell in everything(plan) if has_captions(*cell)}


def _trainings(row: PlannedRow, condition: Condition) -> Iterator[str]:
    """Yield the stages that make the networks and embeddings that the row needs for decoding."""
    rewarded = condition.systems[row.system][1].self_critical
    yield f"{'self_critical' if rewarded else 'train'}@{condition.name}-{row.model}"
    for helper in condition.helpers(row.model, row.system):
        features = condition.variant if "embed" in condition.files.own else BASE
        yield f"{helper}@{features if helper == 'embed' else condition.name}"


def up_to_date_rows(plan: Plan, rows: RowSelection, wanted: RowSelection) -> RowSelection:
    """Return those `rows` whose stages are all up to date.

    `plan` must cover both `rows` and `wanted`, and must already be written to disk. A stale
    decoding stage does not count against a row if a wanted row runs that stage anyway.
    """

    def decodings(split: str, name: str) -> list[str]:
        row = plan.rows(split).get(name)
        if row is None:
            runs = external_runs(plan.params, split, external_on(plan.params, split)[name])
            return [f"external@{files.name}-{name}" for files in runs.values()]
        return [f"decode@{condition.name}-{row.model}" for condition in row.conditions]

    busy = {stage for cell in wanted for stage in decodings(*cell)}
    with closing(Pipeline(plan, is_custom=True)) as pipeline:
        is_current = cache(pipeline.is_current)

        def holds(split: str, name: str) -> bool:
            stages = [stage for stage in decodings(split, name) if stage not in busy]
            if row := plan.rows(split).get(name):
                stages += [stage for each in row.conditions for stage in _trainings(row, each)]
            return all(map(is_current, pipeline.upstream(*stages)))

        return {cell for cell in rows if holds(*cell)}
