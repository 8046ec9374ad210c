"""A progress bar on stderr, which appears only if a step takes more than a few seconds."""

from collections.abc import Iterable

from tqdm import tqdm

DELAY = 3  # seconds


def progress[T](items: Iterable[T], step: str, unit: str) -> Iterable[T]:
    return tqdm(items, step, unit=unit, delay=DELAY, leave=False, mininterval=0.5)
