"""One split's systems over several seeds, and how long they take to decode.

Each workspace is a finished run of the same data and split, with another `seed`.
"""

import time
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from captioning.base.devices import pick_device
from captioning.base.errors import require, some
from captioning.base.exits import plain_errors
from captioning.base.files import write_text
from captioning.base.hardware import describe_hardware
from captioning.base.textfiles import read_yaml
from captioning.evaluation.estimates import Estimate, average
from captioning.evaluation.scores import Scores, read_scores
from captioning.experiment.matrix import Matrix
from captioning.experiment.split_captions import caption_split
from captioning.reporting.markdown import page, points, table
from captioning.reporting.results import label
from captioning.store.layout import PARAMS, SplitFiles

METRICS = ("R@5", "R@1", "false_alarms@5", "CIDEr")

type Runs = Sequence[dict[str, Scores]]


def over_seeds(runs: Runs, system: str, metric: str, less: str | None = None) -> Estimate:
    """The runs resample the same images, so their draws can be averaged."""
    scores = [run[system] - run[less] if less else run[system] for run in runs if system in run]
    return average([each.estimates[metric] for each in scores])


def tables(runs: Runs) -> list[str]:
    baseline, *others = runs[0]
    means = [
        [
            name,
            ", ".join(
                f"{100 * run[name].estimates['R@5'].value:.1f}" for run in runs if name in run
            ),
            *(points(over_seeds(runs, name, metric)) for metric in METRICS),
        ]
        for name in runs[0]
    ]
    gaps = [
        [name, *(points(over_seeds(runs, name, m, baseline), signed=True) for m in METRICS)]
        for name in others
    ]
    names = list(map(label, METRICS))
    return [
        table(["System", "R@5 of each seed", *names], means, labels=2),
        table([f"Less {baseline}", *names], gaps),
    ]


def decoding_times(split: str, systems: Sequence[str]) -> str:
    matrix, rows = Matrix(read_yaml(PARAMS)), []
    for name in systems:
        start = time.process_time()
        images = len(caption_split(matrix, split, name, pick_device(matrix.params["device"]))[0])
        rows.append([name, f"{1000 * (time.process_time() - start) / images:.1f}"])
    return table(["System", "Milliseconds an image"], rows)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", type=Path, nargs="+")
    parser.add_argument("--split", default="common")
    parser.add_argument("--time", nargs="*", default=["updown", "composer", "analogy_rank"])
    parser.add_argument("--out", type=Path, default=Path("reports/seeds.md"))
    args = parser.parse_args()
    with plain_errors():
        params = [read_yaml(folder / PARAMS) for folder in args.workspaces]
        splits = {
            (folder / SplitFiles(args.split).split).read_bytes() for folder in args.workspaces
        }
        require(len(splits) == 1, f"the workspaces differ in their split {args.split}")
        runs = [
            read_scores(folder / SplitFiles(args.split).scores)[0] for folder in args.workspaces
        ]
        with chdir(args.workspaces[0]):
            times = decoding_times(args.split, args.time)
        text = page(
            f"# Over seeds: {params[0]['profile']}, {args.split}",
            f"`python -m benchmarks.seeds` on runs with the seeds {some(p['seed'] for p in params)}. "
            "A row is the mean of the seeds that its system was run with, times 100. The 95% intervals "
            "are over images, and differences are paired by image and seed.",
            *tables(runs),
            "## Decoding",
            f"Processor time, from reading the model to the last caption. {describe_hardware()}.",
            times,
        )
        write_text(args.out, text)
        print(text)


if __name__ == "__main__":
    main()
