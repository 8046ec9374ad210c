"""`python -m flows.headline`: run only the stages that the main table of each paper needs."""

from collections.abc import Sequence

from captioning.base.errors import require
from captioning.experiment.narrowing import RowSelection, choose, everything
from captioning.experiment.plan import Plan
from captioning.reporting.published import published
from captioning.store.layout import PARAMS
from flows import terminal
from flows.choices import RAC

RAC_TABLE, CNM_TABLE = "rac_2_common", "cnm_1"


def _rows_of(plan: Plan, *tables: str) -> RowSelection:
    rows = {(table["kind"], row[1]) for table in map(published, tables) for row in table["rows"]}
    return {
        (s, row) for s, row in everything(plan) if (plan.params["splits"][s]["kind"], row) in rows
    }


def headline(plan: Plan) -> RowSelection:
    found = _rows_of(plan, RAC_TABLE, CNM_TABLE)
    require(found, f"{PARAMS} has none of the systems of the papers' main tables")
    return found


def rac_by_default(splits: Sequence[str], plan: Plan) -> RowSelection:
    """Choose the rows of `train-analogy` when it is given no systems.

    On COCO they are those of the paper's main table, unless some of `splits` are not in that table.
    """
    usual, table = choose(plan, splits, (), RAC), _rows_of(plan, RAC_TABLE)
    in_table = {split for split, row in table if row == RAC[0]}
    if plan.params["prepare"]["dataset"] == "coco" and in_table and in_table >= set(splits):
        return {(split, row) for split, row in table if split in (splits or in_table)}
    return usual


if __name__ == "__main__":
    terminal.main(headline)
