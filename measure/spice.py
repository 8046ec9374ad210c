"""Time SPICE for many systems at once, against one run of pycocoevalcap for each system.

python -m measure.spice DATA [--images 200] [--systems 20]

The first ten systems are the five best captions of two published models. Each further system joins
the first half of one model's caption to the second half of the other's, so its captions are new.
"""

import os
import shutil
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from pycocoevalcap.spice import spice as official

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.hardware import describe_hardware
from captioning.base.textfiles import read_json
from captioning.evaluation.api import score_sources
from captioning.evaluation.files import read_references
from captioning.evaluation.spice import JARS, fetch_corenlp
from captioning.evaluation.tokenizer import tokenize
from measure.speed_report import record

type Captions = dict[str, str]  # by image
type References = dict[str, list[str]]


def _joined(first: str, second: str) -> str:
    start, end = first.split(), second.split()
    return " ".join([*start[: len(start) // 2], *end[len(end) // 2 :]])


def make_systems(data: Path, images: int) -> list[Captions]:
    a, b = (
        {str(row["image_id"]): row["captions"] for row in read_json(data / f"systems/{name}.json")}
        for name in ("split1_updown_beam5", "split1_butr_reranked")
    )
    ids = [image for image in sorted(a) if min(len(a[image]), len(b[image])) >= 5][:images]
    return [
        *({i: model[i][rank] for i in ids} for rank in range(5) for model in (a, b)),
        *({i: _joined(a[i][j], b[i][k]) for i in ids} for j, k in product(range(5), repeat=2)),
    ]


def ours(systems: Sequence[Captions], references: References, corenlp: Path) -> list[float]:
    sources = {f"system {number}": said for number, said in enumerate(systems)}
    found = score_sources(sources, references, metrics="spice", corenlp=str(corenlp))
    return [scores.estimates["SPICE"].value for scores in found]


def official_scorer(corenlp: Path, scratch: Path) -> official.Spice:
    """Point pycocoevalcap at a copy of its folder, since it writes its cache beside its code."""
    folder = scratch / "official"
    shutil.copytree(Path(official.__file__).parent, folder, ignore=shutil.ignore_patterns("cache"))
    for name in JARS:
        if not (folder / "lib" / name).exists():
            (folder / "lib" / name).symlink_to(corenlp / name)
    official.__file__ = str(folder / "spice.py")
    return object.__new__(official.Spice)  # its constructor only downloads CoreNLP


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the tests' data")
    parser.add_argument("--images", type=int, default=200)
    parser.add_argument("--systems", type=int, default=20)
    parser.add_argument("--out", type=Path, default=Path("reports"))
    args = parser.parse_args()
    systems = make_systems(args.data, args.images)
    require(0 < args.systems <= len(systems), f"--systems must be from 1 to {len(systems)}")
    systems, corenlp = systems[: args.systems], fetch_corenlp()
    every = read_references(args.data / "coco/captions_val2014.json")
    references = {image: list(every[image]) for image in systems[0]}
    captions = {text for said in systems for text in said.values()}
    texts = list(captions.union(*references.values()))
    tokens = dict(zip(texts, tokenize(texts), strict=True))  # not counted in pycocoevalcap's time
    truths = {image: [tokens[text] for text in own] for image, own in references.items()}
    with TemporaryDirectory() as scratch:
        os.environ["CAPTIONING_CACHE"] = scratch
        scorer = official_scorer(corenlp, Path(scratch))
        began = time.perf_counter()
        found = ours(systems, references, corenlp)
        between = time.perf_counter()
        expected = [
            scorer.compute_score(truths, {image: [tokens[text]] for image, text in said.items()})[0]
            for said in systems
        ]
        own, theirs = between - began, time.perf_counter() - between
    gap = max(abs(a - b) for a, b in zip(found, expected, strict=True))
    text = (
        f"Scoring {len(systems)} systems takes {own:.0f} s, and {len(systems)} runs of pycocoevalcap "
        f"take {theirs:.0f} s: **{theirs / own:.1f}×**. No system's SPICE differs by more than {gap:.0e}."
    )
    method = (
        f"`python -m measure.spice DATA` scores {len(references):,} of COCO's images, for which the "
        f"systems have {len(captions):,} distinct captions. Both sides start with an empty cache of "
        f"parses, and pycocoevalcap keeps its cache between its runs. {describe_hardware()}."
    )
    results = {"spice": {"ours": own, "peer": theirs, "ratio": theirs / own}}
    print(record(args.out, "SPICE", [text, method], results))


if __name__ == "__main__":
    with plain_errors():
        main()
