"""Compute and format the output of `captioning inspect` and `captioning pairs`."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from captioning.base.errors import some
from captioning.benchmark.concepts import BUILT_IN, Concepts
from captioning.benchmark.proposals import Census, GroupRequirements, propose
from captioning.datasets.discovery import caption_files_at, joined
from captioning.datasets.oddities import warn_of_oddities
from captioning.datasets.records.cleaning import describe_cleaning
from captioning.datasets.rows import AS_USUAL, ReadOptions
from captioning.experiment.given_data import read_data
from captioning.language.cache import CachedParser
from captioning.language.tokens import words
from captioning.store.layout import USER_FILES

NEW_CONCEPTS = (USER_FILES / "concepts.yaml").as_posix()


def inspect_file(path: Path, reading: ReadOptions = AS_USUAL) -> dict[str, Any]:
    file = joined(path, caption_files_at(path, options=reading))
    warn_of_oddities(path, [entry.captions for entry in file.entries])
    counts = Counter(w for entry in file.entries for text in entry.captions for w in words(text))
    each = [len(entry.captions) for entry in file.entries]
    return {
        "images": len(each),
        "captions": sum(each),
        "words": counts.total(),
        "distinct_words": len(counts),
        "captions_per_image": {"min": min(each), "max": max(each)},
        "splits": dict(sorted(Counter(e.split for e in file.entries if e.split).items())),
        "left_out": file.left_out,
        **({"cleaned": file.cleaned.to_dict()} if file.cleaned.changed else {}),
    }


def show_inspection(found: dict[str, Any]) -> str:
    least, most = found["captions_per_image"].values()
    lines = [
        *(f"{key}: {found[key]}" for key in ("images", "captions", "words")),
        f"distinct words: {found['distinct_words']}",
        f"captions per image: {least}{f' to {most}' if most > least else ''}",
        f"splits: {some(f'{name} {n}' for name, n in found['splits'].items()) or 'none given'}",
        *([describe_cleaning(found["cleaned"])] if "cleaned" in found else []),
        f"left out:{'' if found['left_out'] else ' nothing'}",
    ]
    lines += (f"  {why} ({len(names)}): {some(names)}" for why, names in found["left_out"].items())
    return "\n".join(lines)


def propose_pairs(
    data: Path,
    concept_file: Path | None,
    wanted: GroupRequirements,
    reading: ReadOptions = AS_USUAL,
    validation: float = 1,
    seed: int = 0,
    images: Path | None = None,
) -> dict[str, Any]:
    """`validation` and `seed` are those of the split that will hold the pairs out."""
    known, given = Concepts(concept_file or BUILT_IN), read_data(data, reading, images)
    parser = CachedParser(given.parse)
    census = Census(given.examples, parser, known, wanted.min_apart, validation, seed)
    groups = propose(census, wanted)
    return {
        "groups": [
            {
                "train": group.train,
                "val": group.val,
                "test": group.test,
                "pairs": {
                    found.pair.name: {"val": found.val, "test": found.test, "apart": found.apart}
                    for found in group.pairs
                },
            }
            for group in groups
        ],
        "new_concepts": census.new_words(found.pair for group in groups for found in group.pairs),
    }


def show_pairs(
    found: dict[str, Any], concept_file: Path | None, settings: Mapping[str, float]
) -> str:
    """YAML, with the counts in comments. Each split also gets the `settings`."""
    new = found["new_concepts"]
    file = str(concept_file.resolve()) if concept_file else NEW_CONCEPTS
    lines = ["# For params.yaml:", "splits:", "  standard:", "    kind: standard"]
    for number, group in enumerate(found["groups"], 1):
        sizes = ", ".join(f"{group[part]:,} {part}" for part in ("train", "val", "test"))
        lines += [f"  common_{number}:  # images: {sizes}", "    kind: common"]
        lines += (f"    {key}: {value}" for key, value in settings.items())
        used = {concept for pair in group["pairs"].values() for concept in pair["apart"]}
        if concept_file or any(used & concepts.keys() for concepts in new.values()):
            lines.append(f"    concept_file: {json.dumps(file)}")
        lines.append("    pairs:")
        width = max(map(len, group["pairs"]))
        for name, pair in group["pairs"].items():
            apart = ", ".join(f"{concept} {count:,}" for concept, count in pair["apart"].items())
            counts = f"{pair['test']:,} test, {pair['val']:,} val; left in training: {apart}"
            lines.append(f"      - {name:{width}}  # {counts}")
    if new:
        verb = "Add these to" if concept_file else "Save this as"
        lines += ["---", f"# {verb} {json.dumps(file)}, and add any synonyms:"]
        lines += [] if concept_file else ["built_in: true"]
        for category, concepts in new.items():
            # Quoted, since YAML reads some words, such as null, as no text.
            lines += [f"{category}:", *(f'  "{name}": ["{name}"]' for name in concepts)]
    return "\n".join(lines)
