"""How often the check for wrong ids refuses a file: `python tests/evaluation/wrong_ids.py DATA`."""

import random
import sys
from pathlib import Path

from captioning.evaluation.alignment import better_images
from captioning.evaluation.files import read_references, read_results

SIZES, DRAWS = (5, 20, 50, 100, 1000), 60


def kinds(said, images, draw):
    """Results for the `images`, made from one system's captions."""
    texts, own = list(said.values()), [said[image] for image in images]

    def right(share):
        return [text if draw.random() < share else draw.choice(texts) for text in own]

    return {
        "As published": own,
        "Right for 30% of the images, else random": right(0.3),
        "Right for 10%": right(0.1),
        "Blind, with 10 captions": draw.choices(texts[:10], k=len(own)),
        "Blind, with random captions": right(0),
        "Shuffled": draw.sample(own, len(own)),
    }


if __name__ == "__main__":
    data, draw, refused = Path(sys.argv[1]), random.Random(0), {}
    true = read_references(data / "coco/captions_val2014.json")
    paths = sorted(set(data.glob("systems/*.json")) - {data / "systems/published.json"})
    systems = [read_results(path) for path in paths]
    for size in SIZES:
        for number in range(DRAWS):
            said = systems[number % len(systems)]
            images = draw.sample(list(said), size)
            for kind, texts in kinds(said, images, draw).items():
                found = better_images(dict(zip(images, texts, strict=True)), true, False)
                refused.setdefault(kind, dict.fromkeys(SIZES, 0))[size] += bool(found)
    for kind, counts in refused.items():
        print(f"| {kind} |", *(f"{count} |" for count in counts.values()))
