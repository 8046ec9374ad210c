"""`python -m flows.headline`: run only the stages that the main table of each paper needs."""

from captioning.base.errors import require
from captioning.experiment.narrowing import RowSelection, everything
from captioning.experiment.plan import Plan
from captioning.reporting.published import published
from captioning.store.layout import PARAMS
from flows import terminal

TABLES = ("rac_2_common", "cnm_1")


def headline(plan: Plan) -> RowSelection:
    rows = {(table["kind"], row[1]) for table in map(published, TABLES) for row in table["rows"]}
    found = {
        (s, row) for s, row in everything(plan) if (plan.params["splits"][s]["kind"], row) in rows
    }
    require(found, f"{PARAMS} has none of the systems of the papers' main tables")
    return found


if __name__ == "__main__":
    terminal.main(headline)
