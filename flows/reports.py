"""Keep a copy of each run's report, since the next run overwrites the report's folder."""

import re
import shutil
from datetime import datetime
from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from captioning.base.errors import CaptioningError
from captioning.base.files import write_text
from captioning.store.layout import REPORTS

COPIES = REPORTS / "flow-runs"  # cannot clash with a profile, whose name has no hyphen


def keep_report(report: Path) -> Path:
    """Copy the folder, and name the copy in the run's log and in an artifact."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", f"{flow_run.flow_name} {flow_run.name}")[:100]
    copy = COPIES.absolute() / f"{datetime.now():%Y-%m-%d-%H%M%S}-{name}"
    scratch = COPIES / ".partial"  # a fixed name is safe, as only one run works at a time
    write_text(COPIES / ".gitignore", "*\n")  # a report holds the data set's photographs
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        shutil.copytree(report, scratch, copy_function=shutil.copyfile)
        scratch.rename(copy)
    except OSError as error:
        shutil.rmtree(scratch, ignore_errors=True)
        raise CaptioningError(f"cannot copy {report} to {copy}: {error}") from None
    get_run_logger().info("This run's report is kept in %s", copy)
    create_markdown_artifact(
        f"This run's report, with its plots, tables and `report.html`, is kept in\n\n    {copy}\n",
        key="report-folder",
    )
    return copy
