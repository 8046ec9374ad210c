"""Time every command on a small input and on one that is ten times larger, with its peak memory.

python -m measure.commands DATA [--only score,pairs]
"""

import csv
import os
import random
import shlex
import signal
import socket
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import write_json
from captioning.base.hardware import describe_hardware
from captioning.datasets.published.flickr8k import read_flickr8k
from captioning.evaluation.files import read_references
from captioning.reporting.markdown import table
from measure.speed_report import record

# The sizes of the small inputs.
SIZES = {"images of COCO": 500, "photographs": 80, "new pictures": 20, "pictures": 2}
PAIRS = "--pairs black_cat,red_bus,man_hold"
SCORED = "--references references.json"
LOAD = "import captioning; captioning.load('model').caption('new')"
# For each row: the kind of input whose size grows, and the command. Later rows use earlier outputs.
COMMANDS = {
    "inspect": ("images of COCO", "inspect coco/captions.csv"),
    "pairs": ("images of COCO", "pairs coco --groups 1 --size 2 --min-test 2 --min-apart 2"),
    "split": ("images of COCO", "split coco --pairs man_hold,man_stand --out sets"),
    "score": ("images of COCO", f"score a.json {SCORED}"),
    "score --pairs": ("images of COCO", f"score a.json {SCORED} {PAIRS}"),
    "compare --pairs": ("images of COCO", f"compare a.json b.json {SCORED} {PAIRS}"),
    "init": ("photographs", "init workspace --profile flickr8k --data photos"),
    "run": ("photographs", "run photos --anyway --pairs dog_run,man_wear,white_dog"),
    "doctor": ("photographs", "doctor photos-run"),
    "update": ("photographs", "update photos-run"),
    "serve": ("photographs", "serve photos-run --port {port}"),
    "study export": ("photographs", "study export updown analogy --workspace photos-run --out s"),
    "export": ("photographs", "export composer_first model --workspace photos-run"),
    "cache": ("photographs", "cache"),
    "caption, an export": ("new pictures", "caption new --model model"),
    "contrast, an export": ("photographs", "contrast photos --model model --pairs dog_run"),
    "captioning.load": ("new pictures", LOAD),
    "caption, SmolVLM": ("pictures", "caption few --model HuggingFaceTB/SmolVLM-256M-Instruct"),
}
# On Linux a process starts with its parent's peak memory, so a small parent starts each command.
LAUNCHER = """\
import resource, signal, subprocess, sys
child = subprocess.Popen(sys.argv[1:])
signal.signal(signal.SIGTERM, lambda *_: child.terminate())
status = child.wait()
with open("peak_kib", "w") as file:
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=file)
sys.exit(status)
"""
METHOD = """\
`make time-commands` starts each command as a new process, once, with an empty cache of parses and
features. Weights are already downloaded. Memory is the peak of the largest process. COCO's images have
five captions each. For scoring, two of those stand in for two systems' results. The photographs
are Flickr8k's. `serve` is timed until its server answers. The export is `composer_first` from the larger
run, and takes {megabytes:.0f} MB, nearly all of it the two pretrained encoders. {hardware}."""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def write_coco(data: Path, folder: Path, images: int) -> None:
    every = read_references(data / "coco/captions_val2014.json")
    chosen = random.Random(1).sample(sorted(every), images)
    references = {image: list(every[image]) for image in chosen}
    write_json(folder / "references.json", {image: own[2:] for image, own in references.items()})
    for column, name in enumerate("ab"):
        write_json(folder / f"{name}.json", {i: own[column] for i, own in references.items()})
    write_csv(folder / "coco", {f"{image}.jpg": own for image, own in references.items()})


def write_csv(folder: Path, captions: dict[str, list[str]]) -> None:
    folder.mkdir()
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ((name, text) for name, own in captions.items() for text in own)
        csv.writer(file).writerows([("image", "caption"), *rows])


def write_inputs(data: Path, folder: Path, scale: int) -> None:
    write_coco(data, folder, scale * SIZES["images of COCO"])
    examples = read_flickr8k(data / "flickr8k").examples
    examples = random.Random(1).sample(examples, len(examples))
    for name, kind in (("photos", "photographs"), ("new", "new pictures"), ("few", "pictures")):
        own, examples = examples[: scale * SIZES[kind]], examples[scale * SIZES[kind] :]
        if name == "photos":
            write_csv(folder / name, {Path(each.file).name: list(each.captions) for each in own})
        (folder / name).mkdir(exist_ok=True)
        for each in own:
            source = data / "flickr8k" / each.file
            (folder / name / source.name).write_bytes(source.read_bytes())


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def time_command(command: str, folder: Path) -> Usage:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = ["captioning", *shlex.split(command.format(port=port))]
    words = [sys.executable, "-c", LOAD] if command == LOAD else words
    words = [sys.executable, "-c", LAUNCHER, *words]
    with TemporaryDirectory() as cache, (folder / "output.log").open("w+") as log:
        began, variables = time.perf_counter(), os.environ | {"CAPTIONING_CACHE": cache}
        process = subprocess.Popen(words, cwd=folder, env=variables, stdout=log, stderr=log)
        seconds, is_server = 0.0, "{port}" in command
        if is_server:
            while not _answers(port):
                require(time.perf_counter() < began + 300, f"`{command}` did not answer")
                time.sleep(0.1)
            seconds = time.perf_counter() - began
            process.send_signal(signal.SIGTERM)
        status = process.wait()
        seconds = seconds or time.perf_counter() - began
        log.seek(0)
        require(is_server or not status, f"`{command}` failed:\n{log.read()[-2000:]}")
    return Usage(seconds, int((folder / "peak_kib").read_text("utf-8")) * 1024 / 1e6)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the tests' data")
    parser.add_argument("--only", help="print these rows, and write no report")
    parser.add_argument("--out", type=Path, default=Path("reports"))
    args = parser.parse_args()
    found: dict[str, list[Usage]] = {
        n: [] for n in (args.only.split(",") if args.only else COMMANDS)
    }
    for scale in (1, 10):
        with TemporaryDirectory() as scratch:
            write_inputs(args.data, folder := Path(scratch), scale)
            for name, usages in found.items():
                usages.append(time_command(COMMANDS[name][1], folder))
                print(f"{name}, at {scale}×: {usages[-1]}", flush=True)
            size = sum(file.stat().st_size for file in folder.glob("model/**/*") if file.is_file())
    rows = []
    for name, (small, large) in found.items():
        count = SIZES[kind := COMMANDS[name][0]]
        cells = (f"{each.seconds:.1f} s, {each.megabytes:,.0f} MB" for each in (small, large))
        rows.append([name, f"{count} and {10 * count:,} {kind}", *cells])
    shown = table(["Command", "Input", "Small", "Ten times larger"], rows, labels=2)
    if not args.only:
        results = {name: [usage._asdict() for usage in own] for name, own in found.items()}
        method = METHOD.format(megabytes=size / 1e6, hardware=describe_hardware())
        shown = record(args.out, "Commands", [shown, method], {"commands": results})
    print(shown)


if __name__ == "__main__":
    with plain_errors():
        main()
