"""Kendall's tau-c between `--metrics clipscore` and the experts' ratings of Flickr8k captions.

python -m measure.expert_agreement DATA ENCODER [--references]
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

from captioning.evaluation.clipscore import ClipScore, clip_scores, ref_clip_scores
from captioning.evaluation.files import read_references


def main(data: Path, encoder: str, references: bool) -> None:
    rows = list(map(json.loads, (data / "spice/flickr8k_expert.jsonl").read_text().splitlines()))
    images, judge = sorted({row["image"] for row in rows}), ClipScore(encoder)
    pictures = judge.pictures([data / "flickr8k/images" / image for image in images])
    said = judge.texts([row["caption"] for row in rows])
    seen = pictures[[images.index(row["image"]) for row in rows]]
    alone = clip_scores(seen, said, judge.shift)
    scores = {judge.key: alone}
    if references:
        truths = read_references(data / "flickr8k/Flickr8k.token.txt")
        judge.texts([text for image in images for text in truths[image]])  # in full batches
        own = [judge.texts(truths[row["image"]]) for row in rows]
        scores[f"Ref{judge.key}"] = ref_clip_scores(alone, said, own)
    if judge.shift:
        scores["without the shift"] = clip_scores(seen, said)
    ratings = np.ravel([row["expert_ratings"] for row in rows])  # three for each caption
    print(f"{len(rows)} captions of {len(images)} images; {(alone == 0).sum()} score 0")
    cosines = (seen * said).sum(1)
    print(f"cosines from {cosines.min():.3f} to {cosines.max():.3f}; {(cosines < 0).sum()} below 0")
    for name, values in {**scores, "SPICE": [row["spice"] for row in rows]}.items():
        print(
            f"{name}: {kendalltau(np.repeat(np.asarray(values), 3), ratings, variant='c').statistic:.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], "--references" in sys.argv)
