"""How commands and stages print warnings and errors, and how they exit."""

import errno
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from captioning.base.errors import CaptioningError
from captioning.base.placement import naming_memory

FULL = (errno.ENOSPC, errno.EDQUOT)
DISK_FULL = "the disk is full. Free some space and run the command again: finished work is kept"


def end_with_parent() -> None:
    """Kill this stage if its DVC process dies. An orphan would write to the same files as a rerun."""
    if "DVC_STAGE" not in os.environ:
        return
    import psutil

    # Collect the ancestors up to DVC, the first without DVC_STAGE. A shell may lie in between.
    above = []
    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            above.append(process)
            if "DVC_STAGE" not in process.environ():
                break

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in above):
                time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def plain_errors(stage: str | None = None) -> Iterator[None]:
    """Print warnings to stderr, and turn an error that the user can fix into a message and exit 1."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("captioning")
    logger.addHandler(handler)
    logger.propagate = False
    try:
        with naming_memory(stage):
            yield
    except (CaptioningError, OSError) as error:
        if isinstance(error, OSError) and error.errno in FULL:
            sys.exit(f"error: cannot write {error.filename or 'a file'}: {DISK_FULL}")
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
