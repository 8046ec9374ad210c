"""How commands and stages report to a terminal, and how they end."""

import ctypes
import errno
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from captioning.errors import CaptioningError

FULL = (errno.ENOSPC, errno.EDQUOT)
DISK_FULL = "the disk is full. Free some space and run the command again: finished work is kept"


def end_with_parent() -> None:
    """Have Linux kill a stage whose DVC is killed, or it would go on writing beside its rerun."""
    if "DVC_STAGE" in os.environ:
        signal_on_parent_death(signal.SIGKILL)


def signal_on_parent_death(number: int) -> None:
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, number)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Warnings go to stderr. A fault that the user can mend exits 1, without a traceback."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("captioning")
    logger.addHandler(handler)
    logger.propagate = False
    try:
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
