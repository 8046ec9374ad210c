"""Explain the gap between our R@5 and the published R@5 of the systems in github.com/e-bug/syncap.

python -m measure.published_systems SYNCAP_CLONE captions_val2014.json
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import nnls

from captioning.base.textfiles import read_json
from captioning.benchmark.concepts import Concepts, Pair
from captioning.benchmark.matching import Matcher
from captioning.evaluation.files import ByImage, read_references
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig

COLUMNS = "gap", "from images", "from hits of eat", "of other verbs", "of adjectives"
WORDINGS = "horse grazing", "horses grazing", "is grazing", "other"


def published(top: Path, pair: Pair) -> Any:
    search = top.name.removeprefix("test.").removesuffix(".top_5.json")
    name = f"recall_5.{pair.other.name}_{pair.noun.name}.{search}.test"
    return read_json(top.parents[1] / "results" / name)


def gaps(top: Path, matcher: Matcher, references: ByImage) -> Iterator[list[float]]:
    """For each pair, yield the gap in points and then the parts that add up to it, as in COLUMNS."""
    results = read_json(top)
    present = matcher([references[str(entry["image_id"])] for entry in results]) > 0
    hit = present & (matcher([entry["captions"] for entry in results]) > 0)
    for pair, images, hits in zip(matcher.targets, present.sum(0), hit.sum(0), strict=True):
        assert isinstance(pair, Pair)
        theirs = published(top, pair)
        their_images, their_hits = (sum(theirs[k].values()) for k in ("numbers", "true_positives"))
        parts = [hits / images - hits / their_images, 0, 0, 0]
        kind = 1 if pair.other.name == "eat" else 2 if pair.other.pos == "VERB" else 3
        parts[kind] = (hits - their_hits) / their_images
        yield [100 * part for part in (sum(parts), *parts)]


def wording(caption: str, pair: Pair) -> str:
    before, verb = next(w for w in pairwise(["", *caption.split()]) if w[1] in pair.other.forms)
    if before in pair.noun.forms and verb.endswith("ing"):
        return WORDINGS[before.endswith("s")]
    return WORDINGS[2 if before in ("is", "are") else 3]


def show_wordings(tops: list[Path], pair: Pair, parser: CachedParser, references: ByImage) -> None:
    """Estimate which wordings of a pair the original matcher found.

    Its parses are not published, so this fits a linear model to its published counts of verbs.
    """
    matcher, ours, theirs = Matcher([pair], parser), [], []
    for top in tops:
        shown = (e for e in read_json(top) if matcher([references[str(e["image_id"])]]).any())
        counts = Counter(wording(c, pair) for e in shown for c in e["captions"] if matcher([[c]]))
        ours.append([counts[name] for name in WORDINGS])
        verbs = published(top, pair)["verb_frequencies"]
        theirs.append(sum(verbs.get(verb, 0) for verb in pair.other.synonyms))
    for name, count, share in zip(WORDINGS, np.sum(ours, 0), nnls(ours, theirs)[0], strict=True):
        print(f"{name}: we count {count} captions in {len(tops)} files, the original {share:.0%}")


def main(clone: Path, captions: Path) -> None:
    concepts, parser = Concepts(), CachedParser(ParseConfig())
    references = read_references(captions)
    matchers = {g: Matcher(concepts.pairs(concepts.group(g)), parser) for g in "1234"}
    found: dict[str, dict[tuple[str, ...], list[Any]]] = defaultdict(lambda: defaultdict(list))
    tops = defaultdict(list)
    for top in sorted(clone.glob("experiments/coco_heldout_*/*/outputs/test.*.top_5.json")):
        if "tagged" not in top.name:
            group, _, syntax = top.parents[2].name.removeprefix("coco_heldout_").partition("_")
            own = np.mean(list(gaps(top, matchers[group], references)), 0)
            found["with syntax" if syntax else "plain"][syntax, top.parts[-3], top.name].append(own)
            tops[group].append(top)
    for kind, systems in found.items():
        files = np.concatenate(list(systems.values()))
        whole = np.array([np.mean(own, 0) for own in systems.values() if len(own) == 4])
        print(kind, dict(zip(COLUMNS, files.mean(0).round(2).tolist(), strict=True)))
        for name, gap in (("files", files[:, 0]), ("systems, over four groups", whole[:, 0])):
            near = (abs(gap) <= 0.3).sum()
            print(f"  {len(gap)} {name}: {near} within 0.3; {gap.min():+.2f} to {gap.max():+.2f}")
    show_wordings(tops["4"], concepts.pair("horse_eat"), parser, references)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
