"""Finding the pictures that cannot be read, before any model is loaded for them."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from captioning.base.errors import CaptioningError, require
from captioning.base.images import load_image
from captioning.datasets.folders import Loaded

log = logging.getLogger(__name__)

UNREADABLE = "pictures that cannot be read"  # a reason in `left_out`, whose names are image ids
NAMED = 50


def _fault(path: Path) -> str | None:
    try:
        load_image(path, at_least=1)  # a JPEG at an eighth of its size, which reads all its bytes
    except CaptioningError as error:
        return str(error)
    return None


def check_pictures(root: Path, loaded: Loaded, skip: bool) -> None:
    """Name them all in one error, or with `skip` take them out of `loaded`."""
    examples = loaded.examples
    with ThreadPoolExecutor() as pool:
        reading = pool.map(_fault, (root / example.file for example in examples))
        found = list(tqdm(reading, "pictures", len(examples), unit="image", delay=2))
    faults = list(filter(None, found))
    listed = "".join(f"\n  {fault}" for fault in faults[:NAMED])
    if len(faults) > NAMED:
        listed += f"\n  and {len(faults) - NAMED:,} more"
    require(
        skip or not faults,
        f"{len(faults):,} of {len(examples):,} pictures cannot be read. Mend them, or set "
        f"prepare.skip_unreadable to true to leave them out:{listed}",
    )
    if faults:
        log.warning("prepare.skip_unreadable leaves these out:%s", listed)
    loaded.examples = []
    for example, fault in zip(examples, found, strict=True):
        loaded.leave_out(UNREADABLE, example.id) if fault else loaded.examples.append(example)
