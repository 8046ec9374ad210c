"""Adapt a run's log to `prefect deployment run --watch`.

That command prints the log and the names of states, but never a state's message.
"""

import logging

from prefect.exceptions import FailedRun
from prefect.logging.handlers import APILogHandler
from rich.markup import escape

_RUNS = logging.getLogger("prefect.flow_runs")  # the tasks' logger shares its handlers


class _Escaping(logging.Formatter):
    """Escapes brackets. `--watch` reads Rich's markup, so it drops `[recall]` and crashes on `[/data]`."""

    def format(self, record: logging.LogRecord) -> str:
        return escape(super().format(record))


def _is_informative(record: logging.LogRecord) -> bool:
    """Filter out the traceback of Prefect's own engine after a failed run, which would bury the cause."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun))


def _handlers() -> list[logging.Handler]:
    return [handler for handler in _RUNS.handlers if isinstance(handler, APILogHandler)]


def prepare_logs() -> None:
    _RUNS.addFilter(_is_informative)
    for handler in _handlers():
        handler.setFormatter(_Escaping())


def flush_logs() -> None:
    """Send the pending log lines now, since `--watch` stops listening soon after the run ends."""
    for handler in _handlers():
        handler.flush()
