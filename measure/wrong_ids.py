"""Count how often the checks for wrong image ids refuse a results file.

python -m measure.wrong_ids DATA
"""

import random
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mode, quantiles

from captioning.evaluation.alignment import better_images, shifted_run
from captioning.evaluation.files import ByImage, read_references, read_results

SIZES, DRAWS = (5, 20, 50, 100, 1000), 60

type RankedCaptions = Sequence[str]


def shifted[T](texts: Sequence[T], first: int, end: int, offset: int) -> list[T]:
    """Rows `first` to `end` get the captions of the rows `offset` further on."""
    return [
        texts[(row + offset) % len(texts)] if first <= row < end else text
        for row, text in enumerate(texts)
    ]


def by_subject(
    images: list[str], references: ByImage, draw: random.Random
) -> tuple[list[str], list[str]]:
    """Group images by their references' commonest word. Also return each group shuffled."""
    subjects: dict[str, list[str]] = {}
    for image in images:
        words = [w for w in " ".join(references[image]).lower().split() if len(w) > 3]
        subjects.setdefault(mode(words), []).append(image)
    runs = [subjects[subject] for subject in sorted(subjects)]
    return [i for run in runs for i in run], [i for run in runs for i in draw.sample(run, len(run))]


def kinds(
    said: ByImage, images: list[str], draw: random.Random
) -> dict[str, tuple[list[RankedCaptions], int | None]]:
    """Make good and faulty results from one system's captions. Each has its first shifted row, or None."""
    texts: list[RankedCaptions] = list(said.values())
    own: list[RankedCaptions] = [said[image] for image in images]
    size, way = len(own), draw.choice([-1, 1])

    def right(share: float) -> list[RankedCaptions]:
        return [text if draw.random() < share else draw.choice(texts) for text in own]

    half, fifth = size // 2, size // 5
    return {
        "As published": (own, None),
        "Right for 30% of the images, else random": (right(0.3), None),
        "Right for 10%": (right(0.1), None),
        "Right for the first half, then random": (own[:half] + right(0)[half:], None),
        "Blind, with 10 captions": (draw.choices(texts[:10], k=size), None),
        "Blind, with random captions": (right(0), None),
        "Shuffled": (draw.sample(own, size), None),
        "The last half shifted by one image": (shifted(own, half, size, way), half),
        "The last half shifted by 32": (shifted(own, half, size, 32 * way), half),
        "The middle fifth shifted by one": (shifted(own, 2 * fifth, 3 * fifth, way), 2 * fifth),
    }


def main(data: Path) -> None:
    draw, errors = random.Random(0), []
    refused: dict[str, dict[int, int]] = {}
    true = read_references(data / "coco/captions_val2014.json")
    paths = sorted(set(data.glob("systems/*.json")) - {data / "systems/published.json"})
    systems = [read_results(path) for path in paths]
    for size in SIZES:
        for number in range(DRAWS):
            said = systems[number % len(systems)]
            images = draw.sample(list(said), size)
            listed, alike = by_subject(images, true, draw)
            references = {image: true[image] for image in listed}
            swapped = dict(zip(listed, alike, strict=True))
            vague = {"Right only about the subject": ([said[swapped[i]] for i in images], None)}
            for kind, (texts, first) in (vague | kinds(said, images, draw)).items():
                captions = dict(zip(images, texts, strict=True))
                run = shifted_run(captions, references)
                found = run or better_images(captions, references, False)
                refused.setdefault(kind, dict.fromkeys(SIZES, 0))[size] += bool(found)
                if run:
                    errors.append(first and abs(run[1].first - first))
    for kind, counts in refused.items():
        print(f"| {kind} |", *(f"{count} |" for count in counts.values()))
    print(f"Files with no shift that were refused for one: {errors.count(None)}")
    cuts = quantiles([error for error in errors if error is not None], n=20)
    print(f"Rows between the first shifted one and the one named: median {cuts[9]}, 95% {cuts[18]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
