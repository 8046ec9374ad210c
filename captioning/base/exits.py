"""How commands and stages report to a terminal, and how they end."""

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
    """End a stage whose DVC is killed, or it would go on writing beside its own rerun."""
    if "DVC_STAGE" not in os.environ:
        return
    import psutil

    above = []  # up to DVC, which gives that variable to its children; a shell may lie between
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
    """Warnings go to stderr. A fault that the user can mend exits 1, without a traceback."""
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
