"""What `captioning inspect` and `captioning pairs` find, as plain values and as text."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from captioning.base.errors import require, some
from captioning.base.names import is_picture
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.benchmark.concepts import BUILT_IN, Concepts
from captioning.benchmark.proposals import Wanted, propose
from captioning.datasets import flickr8k
from captioning.datasets.caption_files import find_caption_files, read_caption_file
from captioning.datasets.dataset import read_captions, read_lists
from captioning.datasets.folders import Folder
from captioning.datasets.location import PrepareConfig
from captioning.datasets.own import Pictures, gather, split_own
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.tokens import words
from captioning.store.layout import DATASET, PARAMS, USER_FILES

NEW_CONCEPTS = (USER_FILES / "concepts.yaml").as_posix()


def inspect_file(path: Path) -> dict[str, Any]:
    require(not path.is_dir(), f"{path} is a folder: name the caption file in it")
    file = read_caption_file(path)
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
    }


def show_inspection(found: dict[str, Any]) -> str:
    least, most = found["captions_per_image"].values()
    lines = [
        *(f"{key}: {found[key]}" for key in ("images", "captions", "words")),
        f"distinct words: {found['distinct_words']}",
        f"captions per image: {least}{f' to {most}' * (most > least)}",
        f"splits: {some(f'{name} {n}' for name, n in found['splits'].items()) or 'none given'}",
        f"left out:{'' if found['left_out'] else ' nothing'}",
    ]
    lines += (f"  {why} ({len(names)}): {some(names)}" for why, names in found["left_out"].items())
    return "\n".join(lines)


def _read_data(data: Path) -> tuple[list[list[str]], list[str], ParseConfig]:
    """Each image's captions and pool, as a workspace has them or would have."""
    if (data / PARAMS).is_file() and (data / "dvc.yaml").is_file():
        require((data / DATASET).is_dir(), f"run `dvc repro prepare` in {data} first")
        captions, sources = read_captions(data / DATASET), read_lists(data / DATASET)[1].tolist()
        parse = load_settings(ParseConfig, read_yaml(data / PARAMS).get("parse"), "parse")
        if parse.model and (data / parse.model).is_dir():
            parse = ParseConfig(parse.backend, str(data / parse.model), parse.batch_size)
        return [captions.of(image) for image in range(len(sources))], sources, parse
    folder = Folder(data) if data.is_dir() else None
    pictures = Pictures(folder) if folder and any(map(is_picture, folder.files())) else None
    if folder and pictures and all(map(folder.find, flickr8k.FILES)):
        loaded = flickr8k.read_flickr8k(data)
    else:
        loaded = gather(
            find_caption_files(folder) if folder else [read_caption_file(data)], pictures
        )
        config = PrepareConfig("own", str(data), pictures=pictures is not None)
        loaded.examples = split_own(loaded.examples, config)
    loaded.warn()
    examples = loaded.examples
    return [list(e.captions) for e in examples], [e.source for e in examples], ParseConfig()


def propose_pairs(data: Path, concept_file: Path | None, wanted: Wanted) -> dict[str, Any]:
    known = list(Concepts(concept_file or BUILT_IN))
    captions, sources, parse = _read_data(data)
    parses = CachedParser(parse)(text for texts in captions for text in texts)
    pool = {image for image, source in enumerate(sources) if source == "train"}
    groups = propose([[parses[text] for text in texts] for texts in captions], pool, known, wanted)
    new: dict[str, dict[str, list[str]]] = {}
    for found in (found for group in groups for found in group.pairs):
        for concept in (found.pair.noun, found.pair.other):
            if concept not in known:
                new.setdefault(concept.category, {})[concept.name] = [concept.name]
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
        "new_concepts": new,
    }


def show_pairs(found: dict[str, Any], concept_file: Path | None) -> str:
    """YAML, with the counts in comments."""
    new = found["new_concepts"]
    file = str(concept_file) if concept_file else NEW_CONCEPTS
    lines = ["# For params.yaml:", "splits:", "  standard:", "    kind: standard"]
    for number, group in enumerate(found["groups"], 1):
        sizes = ", ".join(f"{group[part]:,} {part}" for part in ("train", "val", "test"))
        lines += [f"  common_{number}:  # images: {sizes}", "    kind: common"]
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
