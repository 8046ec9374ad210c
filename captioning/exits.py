"""How commands and stages report to a terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from captioning.errors import CaptioningError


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
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
