"""A run's log, as `prefect deployment run --watch` needs it.

That command prints the names of states and the log. It never prints a state's message.
"""

import logging

from prefect.exceptions import FailedRun
from prefect.logging.handlers import APILogHandler
from rich.markup import escape

_RUNS = logging.getLogger("prefect.flow_runs")  # the tasks' logger shares its handlers


class _Escaping(logging.Formatter):
    """`--watch` reads the log as Rich's markup. It would drop `[recall]`, and crash on `[/data]`."""

    def format(self, record: logging.LogRecord) -> str:
        return escape(super().format(record))


def _is_informative(record: logging.LogRecord) -> bool:
    """Prefect ends a failed run with a traceback of its own engine, which would bury the cause."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun))


def _handlers() -> list[logging.Handler]:
    return [handler for handler in _RUNS.handlers if isinstance(handler, APILogHandler)]


def prepare_logs() -> None:
    _RUNS.addFilter(_is_informative)
    for handler in _handlers():
        handler.setFormatter(_Escaping())


def flush_logs() -> None:
    """Prefect sends logs in batches, and `--watch` stops listening soon after the run's last state."""
    for handler in _handlers():
        handler.flush()
