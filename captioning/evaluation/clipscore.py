"""CLIPScore and RefCLIPScore (Hessel et al. 2021), with the paper's encoder or another."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from captioning.base.devices import pick_device
from captioning.base.errors import CaptioningError
from captioning.base.files import digest, file_digest
from captioning.base.kernels import use_fastest_products
from captioning.base.precision import using_precision
from captioning.evaluation.measures import Measure, mean
from captioning.language.tokens import words
from captioning.vision.embedders.base import TextEmbedder
from captioning.vision.embedders.clip import ClipConfig
from captioning.vision.embedders.dual import DualConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.embeddings import image_vectors
from captioning.vision.hub_models import from_hub
from captioning.vision.passages import Passages
from captioning.vision.text_vectors import TextVectors

PAPERS = "openai/clip-vit-base-patch32"  # loaded through open_clip, as the pipeline loads it
PREFIX, WEIGHT = "A photo depicts ", 2.5
# The weight stretches CLIP's cosines, about 0 to 0.4, over 0 to 1. SigLIP's span -0.2 to 0.2.
SIGLIP_SHIFT = 0.2
BY_SENTENCE = "Sentence"  # the prefix of a score that is a mean over sentences


def clip_scores(pictures: Tensor, captions: Tensor, shift: float = 0) -> Tensor:
    return WEIGHT * ((pictures * captions).sum(1) + shift).clamp(min=0)


def ref_clip_scores(scores: Tensor, captions: Tensor, references: Sequence[Tensor]) -> Tensor:
    """The harmonic mean of a caption's score and its cosine with the nearest reference."""
    cosines = [
        (own * caption).sum(1).max() for own, caption in zip(references, captions, strict=True)
    ]
    nearest = torch.stack(cosines).clamp(min=0)
    return (2 * scores * nearest / (scores + nearest)).nan_to_num()


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn off bf16, and TF32, which a GPU uses by default for the patch convolution."""
    backends = torch.backends.cuda.matmul, torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with using_precision("fp32"):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


class ClipScore:
    """Computes CLIPScore and RefCLIPScore. It loads the encoder only for inputs not yet cached."""

    def __init__(self, encoder: str | None) -> None:
        use_fastest_products()
        self.encoder, self.device = encoder or PAPERS, pick_device()
        self.comparable = self.encoder == PAPERS
        options = ClipConfig() if self.comparable else DualConfig(self.encoder)
        backend = "open_clip" if self.comparable else "dual"
        self.config = EmbedConfig(backend, batch_size=32).with_options(options)
        kind = "clip" if self.comparable else from_hub(self.encoder, "AutoConfig")[0].model_type
        siglip = kind.startswith("siglip")
        self.key = "CLIPScore" if self.comparable else "SigLIPScore" if siglip else "EncoderScore"
        self.shift = SIGLIP_SHIFT if siglip else 0.0
        self._files = sorted(file for file in Path(self.encoder).glob("*") if file.is_file())
        weights = digest([self.encoder, *map(file_digest, self._files)])
        self._texts = TextVectors(self.config, self.device, lambda: self._model, True, weights)
        self.passages = Passages(self.config, PREFIX)

    @cached_property
    def _model(self) -> TextEmbedder[Any]:
        try:
            return self.config.text_part.loaded(self.device)
        except CaptioningError as error:
            if not self.comparable:
                raise
            raise CaptioningError(
                "cannot load the paper's encoder, OpenAI's CLIP ViT-B/32. Name another, as in "
                f"--encoder {DualConfig.model}, whose scores do not compare with published ones "
                f"({error.__context__ or error})"
            ) from None

    @property
    def details(self) -> dict[str, Any]:
        found: dict[str, Any] = {"name": self.encoder, "comparable": self.comparable}
        if not self.comparable:
            found["note"] = (
                f"{self.key} comes from {self.encoder}, not from the paper's encoder: it is not "
                "comparable with published CLIPScores."
            )
        return {"encoder": found}

    def texts(self, texts: Sequence[str]) -> Tensor:
        with full_precision():
            return self._texts([PREFIX + text for text in texts])

    def pictures(self, paths: Sequence[Path]) -> Tensor:
        digests = list(map(file_digest, paths))
        with full_precision():
            return image_vectors(
                self.config, paths, digests, self.device, self._files, lambda: self._model
            )

    def _read(self, texts: Sequence[str], by_sentence: bool) -> Sequence[Tensor]:
        """For each text, the vectors [passages, width] of its sentences, or of the whole text."""
        passages = [self.passages(text) if by_sentence else [text] for text in texts]
        vectors: Sequence[Tensor] = self.texts([*chain(*passages)]).split([*map(len, passages)])
        return vectors

    def too_long(self, texts: Iterable[str]) -> int:
        """Count the distinct texts that exceed the encoder's context length."""
        return sum(not self.passages.fits(text) for text in set(texts))

    def _scores(
        self,
        pictures: Tensor,
        captions: Sequence[str],
        references: Sequence[Sequence[str]] | None,
        by_sentence: bool,
    ) -> Measure:
        """Compute CLIPScore, or RefCLIPScore given references, as a mean over each caption's passages."""
        read = self._read(captions, by_sentence)
        counts, said = torch.tensor(list(map(len, read))), torch.cat(list(read))
        image = torch.arange(len(captions)).repeat_interleave(counts)
        spoken = torch.tensor([bool(words(text)) for text in captions])
        scores = clip_scores(pictures[image], said, self.shift) * spoken[image]
        if references is not None:
            each = iter(self._read([*chain(*references)], by_sentence))
            truths = [torch.cat([next(each) for _ in own]) for own in references]
            scores = ref_clip_scores(scores, said, [truths[row] for row in image.tolist()])
        totals = torch.zeros(len(captions), dtype=torch.float64).index_add(
            0, image, scores.double()
        )
        return mean((totals / counts).numpy())

    def __call__(
        self,
        paths: Sequence[Path],
        systems: Sequence[Sequence[str]],
        references: Sequence[Sequence[str]] | None,
        long_captions: bool,
        long_references: bool,
    ) -> list[dict[str, Measure]]:
        """Score each system's captions, one per picture. Long texts are scored sentence by sentence."""
        wanted: list[tuple[str, Sequence[Sequence[str]] | None, bool]]
        wanted = [(self.key, None, long_captions)]
        if references is not None:
            wanted.append((f"Ref{self.key}", references, long_captions or long_references))
        with redirect_stdout(sys.stderr):  # keep the cache's messages out of the printed results
            pictures = self.pictures(paths)
            return [
                {
                    BY_SENTENCE * split + key: self._scores(pictures, captions, truths, split)
                    for key, truths, split in wanted
                }
                for captions in systems
            ]
