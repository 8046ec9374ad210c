"""Measure time and memory at COCO's size, on made-up data. Needs Linux, and 20 GB of scratch space."""

import os
import tempfile
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from captioning.base.exits import plain_errors
from captioning.base.hardware import describe_hardware
from captioning.reporting.markdown import page, table
from measure import full_size, growth, inputs

FULL_SIZE = """\
The store has 36 × 2,048 fp16 features and five captions for each image, and each figure comes from a
fresh process. The loader builds training batches of 10 images on one thread, from a warm page cache;
for RAC it also gathers 3 prototypes an image. Memory is the most that is resident and not backed by a
file, while RAC trains and validates at 1,000 units. Prototypes are chosen by 512-wide embeddings."""
GROWTH = """\
Each stage script runs on tiny pictures and networks, with one caption an image, so only the growth
means anything: ten times is linear, and start-up makes it less. Neighbour search, in `prototypes`,
compares every image with every training image."""


def at_full_size(scratch: Path, sizes: list[int]) -> str:
    columns = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for images in sizes:
            store = scratch / f"store-{images}"
            fresh.submit(full_size.write_store, store, images).result()
            os.sync()
            rates = [
                fresh.submit(full_size.loader_rate, store, rac).result() for rac in (False, True)
            ]
            memory = fresh.submit(full_size.training_memory, store).result()
            seconds = fresh.submit(full_size.prototype_seconds, images).result()
            columns.append(
                [*(f"{rate:,.0f}" for rate in rates), f"{memory / 1e9:.2f}", f"{seconds:.0f}"]
            )
    names = [
        "Loader, images a second",
        "The same for RAC",
        "Training's own memory, GB",
        "Prototypes, seconds",
    ]
    return table(
        ["Images", *(f"{images:,}" for images in sizes)], zip(names, *columns, strict=True)
    )


def by_stage(scratch: Path, sizes: list[int]) -> str:
    os.environ["CAPTIONING_CACHE"] = str(scratch / "cache")
    small, large = (growth.stage_seconds(scratch / f"growth-{images}", images) for images in sizes)
    rows = [
        [name, f"{small[name]:.1f}", f"{large[name]:.1f}", f"{large[name] / small[name]:.1f}×"]
        for name in small
    ]
    return table(["Stage", *(f"Seconds at {images:,}" for images in sizes), "Growth"], rows)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=inputs.COCO_IMAGES)
    parser.add_argument("--out", type=Path, default=Path("reports/scale.md"))
    args = parser.parse_args()
    sizes = [args.images // 10, args.images]
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        full = at_full_size(Path(scratch), sizes)
        print(full, flush=True)
        text = page(
            "# Scale",
            f"From `make scale`, on made-up data; {describe_hardware()}.",
            full,
            FULL_SIZE,
            "## Growth of each stage",
            by_stage(Path(scratch), sizes),
            GROWTH,
        )
        args.out.write_text(text, encoding="utf-8")
        print(text)


if __name__ == "__main__":
    main()
