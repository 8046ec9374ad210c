"""Check both matching rules against model-labelled captions. docs/matching.md has the method.

python -m measure.matcher_check DATA score ROUND [--errors]
python -m measure.matcher_check DATA draw ROUND    # prints new captions to label

Each line of `matcher_labels/labels_ROUND.tsv` has a caption's id, a tab, and the pairs that the
caption says, as in "boy:young boy:ride".
"""

import json
import random
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path

from captioning.benchmark.benchmark_rule import benchmark_wordings
from captioning.benchmark.concepts import PUBLISHED, Concepts
from captioning.benchmark.matching import prose_wordings
from captioning.benchmark.prose.pairs import find_pairs
from captioning.benchmark.prose.sentences import sentences
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.tokens import pieces

LABELS = Path(__file__).with_name("matcher_labels")
DRAWN = {"flickr8k": 50, "coco": 50, "lstm": 100, "smolvlm": 100}
WRITERS = {"flickr8k": "people", "coco": "people", "lstm": "LSTMs", "smolvlm": "SmolVLM"}
CONCEPTS = Concepts(PUBLISHED)  # the sets under which the labels were made
UNLABELLED = ("ball", "building", "jacket", "rock", "shirt", "wave")  # the labels lack their pairs
NOUNS = [each for each in CONCEPTS if each.pos == "NOUN" and each.name not in UNLABELLED]
OTHERS = [concept for concept in CONCEPTS if concept.pos != "NOUN"]

type MatchCounts = Counter[tuple[str, str, str]]  # by rule, writer and outcome


def read_captions(data: Path) -> dict[str, str]:
    """Read the captions by id, leaving out those that the prose rule was developed on.

    The rule was developed on Flickr8k's training captions and on COCO's even image ids.
    """
    found = {}
    validation = set((data / "flickr8k/Flickr_8k.devImages.txt").read_text().split())
    for line in (data / "flickr8k/Flickr8k.token.txt").read_text().splitlines():
        name, text = line.split("\t")
        if name.split("#")[0] in validation:
            found[f"flickr8k/{name}"] = text
    for row in json.loads((data / "coco/captions_val2014.json").read_text())["annotations"]:
        if row["image_id"] % 2:
            found[f"coco/{row['image_id']}/{row['id']}"] = row["caption"]
    for path in sorted((data / "systems").glob("split*.json")):
        for row in json.loads(path.read_text()):
            for rank, text in enumerate(row["captions"]):
                found[f"lstm/{path.stem}/{row['image_id']}/{rank}"] = text
    for number, line in enumerate((LABELS / "smolvlm.jsonl").read_text().splitlines(), 1):
        found[f"smolvlm/{number}"] = json.loads(line)["caption"]
    return found


def possible_pairs(text: str) -> list[str]:
    """The names of the pairs that have a word of both concepts in the text."""
    words = {piece for piece, _ in pieces(text)}
    nouns = [noun for noun in NOUNS if noun.may_be_in(words)]
    return [f"{n.name}_{o.name}" for o in OTHERS if nouns and o.may_be_in(words) for n in nouns]


def read_labels(number: int) -> dict[str, set[str]]:
    labels = {}
    for line in (LABELS / f"labels_{number}.tsv").read_text().splitlines():
        name, _, said = line.partition("\t")
        labels[name] = {
            f"{n.name}_{o.name}"
            for noun, word in (pair.split(":") for pair in said.split())
            for n in NOUNS
            for o in OTHERS
            if noun in n.forms and word in o.forms
        }
    return labels


def draw(captions: dict[str, str], number: int) -> None:
    """Print captions to label, drawn for each pair in turn so that rare pairs are covered too."""
    used = {captions[name] for earlier in range(1, number) for name in read_labels(earlier)}
    rng = random.Random(number)
    for source, count in DRAWN.items():
        names = [name for name in captions if name.startswith(source)]
        by_pair = defaultdict(list)
        for name in rng.sample(names, min(len(names), 20_000)):
            for pair in possible_pairs(captions[name]):
                by_pair[pair].append(name)
        pairs, drawn = rng.sample(sorted(by_pair), len(by_pair)), 0
        for pair in cycle(pairs):
            if drawn == count or not any(by_pair.values()):
                break
            name = by_pair[pair].pop() if by_pair[pair] else ""
            if name and captions[name] not in used:
                used.add(captions[name])
                drawn += 1
                print(name, " ".join(captions[name].split()), sep="\t")


def score(captions: dict[str, str], number: int, errors: bool = False) -> MatchCounts:
    """Counts of right, wrong and missed pairs, by rule and by who wrote the caption."""
    labels, parser = read_labels(number), CachedParser(ParseConfig())
    counts: MatchCounts = Counter()
    texts = [captions[name] for name in labels]
    parses = parser([*texts, *(part for text in texts for part in sentences(text))])
    for (name, said), text in zip(labels.items(), texts, strict=True):
        pairs = [CONCEPTS.pair(pair) for pair in possible_pairs(text)]
        assert said <= {pair.name for pair in pairs}, f"{name} lacks a word of {said}"
        affirmed = find_pairs(parses[part] for part in sentences(text))
        found = {
            "prose": {pair.name for pair in pairs if prose_wordings(affirmed, pair)},
            "benchmark": {pair.name for pair in pairs if benchmark_wordings(parses[text], pair)},
        }
        for rule, hits in found.items():
            for writer in (WRITERS[name.split("/")[0]], "all"):
                counts[rule, writer, "possible"] += len(pairs)
                counts[rule, writer, "right"] += len(hits & said)
                counts[rule, writer, "wrong"] += len(hits - said)
                counts[rule, writer, "missed"] += len(said - hits)
        if errors and (hits := found["prose"]) != said:
            print(f"{text!r}\n    wrong: {sorted(hits - said)}; missed: {sorted(said - hits)}")
    return counts


def precision_and_recall(counts: MatchCounts, rule: str, writer: str) -> tuple[float, float]:
    right, wrong, missed = (counts[rule, writer, key] for key in ("right", "wrong", "missed"))
    return right / (right + wrong), right / (right + missed)


def parse_arguments(description: str | None) -> Namespace:
    parser = ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("action", choices=("draw", "score"))
    parser.add_argument("round", type=int)
    parser.add_argument("--errors", action="store_true")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments(__doc__)
    captions = read_captions(args.data)
    if args.action == "draw":
        return draw(captions, args.round)
    counts = score(captions, args.round, args.errors)
    print(f"{len(set().union(*read_labels(args.round).values()))} different pairs are said")
    for writer in (*dict.fromkeys(WRITERS.values()), "all"):
        said = counts["prose", writer, "right"] + counts["prose", writer, "missed"]
        print(f"{writer}: {said} of {counts['prose', writer, 'possible']} possible pairs are said")
        for rule in ("prose", "benchmark"):
            precision, recall = precision_and_recall(counts, rule, writer)
            print(f"    {rule}: precision {precision:.1%}, recall {recall:.1%}")


if __name__ == "__main__":
    main()
