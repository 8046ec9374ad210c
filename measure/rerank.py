"""Time CLIP's text encoder on real beams of 100 captions, against open_clip's `encode_text`.

`python -m measure.rerank` prints only this measurement. `beams.txt` comes from `make_beams.py`.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from captioning.base.devices import keep_freed_memory, pick_device
from captioning.base.precision import using_precision
from captioning.vision.embedders.clip import Clip
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.text_vectors import TextVectors
from measure.timing import interleave

BEAMS = Path(__file__).with_name("beams.txt")  # one caption per line; an empty line ends a beam


def read_beams() -> list[list[str]]:
    return [beam.splitlines() for beam in BEAMS.read_text(encoding="utf-8").strip().split("\n\n")]


def rerank_jobs(device: torch.device) -> tuple[Callable[[], Tensor], Callable[[], Tensor], int]:
    """Return our job, open_clip's job, and the number of beams that each job encodes.

    Both tokenize and encode one beam at a time. Ours runs without the cache that a real run has.
    """
    config, beams = EmbedConfig("open_clip"), read_beams()
    clip = Clip(config.backend, config.part.options).loaded(device)

    def ours() -> Tensor:
        with using_precision("fp32"):
            return torch.cat([TextVectors(config, device, lambda: clip, False)(b) for b in beams])

    @torch.inference_mode()
    def theirs() -> Tensor:
        found = [clip.model.encode_text(clip.tokenizer(beam).to(device)) for beam in beams]
        return normalize(torch.cat(found)).cpu()

    return ours, theirs, len(beams)


def largest_error(ours: Tensor, theirs: Tensor) -> float:
    """The largest distance between the two embeddings of a caption, which bounds any cosine's error."""
    return float((ours - theirs).norm(dim=1).max())


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    keep_freed_memory()
    ours, theirs, beams = rerank_jobs(pick_device(args.device))
    times = interleave({"ours": ours, "peer": theirs}, args.rounds)
    print(
        f"rerank_100: {times['ours'] / beams:.3g} s a beam, against {times['peer'] / beams:.3g} s: "
        f"{times['peer'] / times['ours']:.1f} times. Cosines differ by at most "
        f"{largest_error(ours(), theirs()):.0e}."
    )


if __name__ == "__main__":
    main()
