"""Plant known faults in generated scenes, and count how often the report names them.

    python -m measure.planted_causes DIR [--seed 0]

DIR gets three workspaces, each of which trains UpDown with and without the pairs held out:

- `plain` has the scenes as they are. It plants `held out`, and no fault where the pairs are left in.
- `grey` draws every object in one grey, under the same captions. Grey versions of the colours would
  still tell black from white.
- `cut` has a vague word, or none, in place of each word of CUT in its training captions.

A workspace that exists is resumed.
"""

import json
import random
import re
import subprocess
import sys
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import write_text
from captioning.base.textfiles import read_json
from captioning.datasets.scenes import describe, drawing, random_scene, render
from captioning.reporting.markdown import table
from captioning.workspace.creation import init
from captioning.workspace.profiles import load_profile

TRAINING, TEST, GROUPS = 2000, 2000, 3
CUT = {"black": "", "red": "", "horse": "animal", "jump": ""}
# For each planted fault, the verdicts that name it.
RIGHT = {
    "no fault": {"none"},
    "held out": {
        "refusal",
        "grounding",
        "combination",
    },  # it has both words, and does not join them
    "word cut": {"word"},
    "grey": {"features"},
}
UNDECIDED = "too_few_images"


def _without_words(caption: str) -> str:
    for word, vague in CUT.items():
        caption = re.sub(rf"\b{word}(ing)?(s?)\b", vague and rf"{vague}\2", caption)
    return " ".join(caption.split())


def write_scenes(folder: Path, fault: str, seed: int) -> None:
    rng, rows = random.Random(seed), []
    colours = dict.fromkeys(drawing.COLOURS, "#606060") if fault == "grey" else {}
    with patch.dict(drawing.COLOURS, colours):
        for index in range(TRAINING + TEST):
            scene, file = random_scene(rng), f"{index:05d}.png"
            render(scene, rng, folder / file)
            part, texts = "train" if index < TRAINING else "test", describe(scene, rng)
            if fault == "cut" and part == "train":
                texts = list(map(_without_words, texts))
            rows.append(json.dumps({"file_name": file, "text": texts, "split": part}))
    write_text(folder / "metadata.jsonl", "\n".join(rows))


def choose_pairs(fault: str, seed: int) -> list[list[str]]:
    """Draw groups of six pairs in which no word occurs twice, so that every word is still trained on.

    A cut word is in no training caption anyway, so it may repeat. Such a group has one more pair,
    without a cut word, to give its split validation images.
    """
    every = list(product(drawing.COLOURS, drawing.KINDS))
    if fault != "grey":
        every += product(drawing.ANIMALS, drawing.ACTIONS)
    rng = random.Random(seed)
    rng.shuffle(every)
    groups: list[list[tuple[str, str]]] = [[] for _ in range(GROUPS)]
    if fault == "cut":
        cut, whole = ([p for p in every if any(w in CUT for w in p) == is_cut] for is_cut in (1, 0))
        groups = [[*cut[n::GROUPS][:6], whole[n]] for n in range(GROUPS)]
    for pair in every if fault != "cut" else ():
        # There are five colours, so a group of colour pairs has one of them twice.
        words = pair[1:] if fault == "grey" else pair
        fits = (g for g in groups if len(g) < 6 and not any(w in p for p in g for w in words))
        next(fits, []).append(pair)
    return [["_".join(pair) for pair in group] for group in groups]


def run(work: Path, fault: str, seed: int) -> dict[str, Any]:
    """Return the report's verdicts, by row and pair."""
    if not work.exists():
        write_scenes(data := work.with_name(f"{fault}-scenes"), fault, seed)
        demo = load_profile("demo")
        groups = enumerate(choose_pairs(fault, seed), 1)
        changes = {
            "seed": seed,
            "regions": load_profile("flickr8k_closed")["regions"],
            "embed.backend": "none",
            "splits": {f"common_{n}": {"kind": "common", "pairs": own} for n, own in groups},
            "models": {"updown": {"architecture": "updown", "systems": {"updown": {"beam": 5}}}},
            "variants": {"seen": {"systems": {"updown": {}}, "seen": True}},
            "evaluate.metrics": ["recall"],
            **{section: demo[section] for section in ("network", "train")},
        }
        init(work, "flickr8k", data, changes=changes, choose_runs=lambda *_: [])
    command = [sys.executable, "-m", "flows.terminal", "--parallel"]
    require(not subprocess.call(command, cwd=work), f"the run in {work} failed")
    return dict(read_json(next(work.glob("reports/*/metrics.json")))["why"])


def planted(fault: str, why: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each pair's planted fault, and the cause that the report names."""
    for pair, found in why["updown_seen"].items():
        cut = set(pair.split("_")) & CUT.keys() if fault == "cut" else set()
        blames_another = cut and found.get("word", min(cut)) not in cut
        cause = "another word" if blames_another else found["cause"]
        yield "word cut" if cut else "grey" if fault == "grey" else "no fault", cause
    if fault == "plain":
        yield from (("held out", found["cause"]) for found in why["updown"].values())


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    named = defaultdict[str, Counter[str]](Counter)
    with plain_errors():
        for fault in ("plain", "grey", "cut"):
            for kind, cause in planted(
                fault, run(args.folder.absolute() / fault, fault, args.seed)
            ):
                named[kind][cause] += 1
    rows = []
    for kind, causes in named.items():
        right, undecided = sum(causes[cause] for cause in RIGHT[kind]), causes[UNDECIDED]
        verdicts = ", ".join(f"{cause} {count}" for cause, count in causes.most_common())
        rows.append([kind, verdicts, causes.total(), right, causes.total() - right - undecided])
    print(table(["Planted", "Verdicts", "Pairs", "Named", "Wrong"], rows, labels=2))


if __name__ == "__main__":
    main()
