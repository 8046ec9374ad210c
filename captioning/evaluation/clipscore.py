"""CLIPScore and RefCLIPScore (Hessel et al. 2021), with the paper's encoder or another."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor

from captioning.base.devices import pick_device
from captioning.base.errors import CaptioningError
from captioning.base.files import file_digest
from captioning.base.kernels import use_fastest_products
from captioning.evaluation.estimates import Measure, mean
from captioning.language.tokens import words
from captioning.store.embeddings import read_embeddings
from captioning.vision.dual import DualConfig, DualEncoder
from captioning.vision.embedders import EmbedConfig, extract_embeddings, make_embedder
from captioning.vision.text_vectors import TextVectors

PAPERS = "openai/clip-vit-base-patch32"  # loaded through open_clip, as the pipeline loads it
PREFIX, WEIGHT = "A photo depicts ", 2.5


def clip_scores(pictures: Tensor, captions: Tensor) -> Tensor:
    return WEIGHT * (pictures * captions).sum(1).clamp(min=0)


def ref_clip_scores(scores: Tensor, captions: Tensor, references: Sequence[Tensor]) -> Tensor:
    """The harmonic mean of a caption's score and its cosine with the nearest reference."""
    cosines = [(own @ caption).max() for own, caption in zip(references, captions, strict=True)]
    nearest = torch.stack(cosines).clamp(min=0)
    return (2 * scores * nearest / (scores + nearest)).nan_to_num()


class ClipScore:
    def __init__(self, encoder: str | None) -> None:
        use_fastest_products()  # or texts would get it only after a picture that is not cached
        self.encoder, self.device = encoder or PAPERS, pick_device()
        self.comparable = self.encoder == PAPERS
        backend: Any = "open_clip" if self.comparable else "dual"
        self.config = EmbedConfig(backend, batch_size=32, dual=DualConfig(self.encoder))
        try:
            model = make_embedder(self.config, self.device)
        except CaptioningError as error:
            if not self.comparable:
                raise
            raise CaptioningError(
                "cannot load the paper's encoder, OpenAI's CLIP ViT-B/32. Name another, as in "
                f"--encoder {DualConfig.model}, whose scores do not compare with published ones "
                f"({error.__context__ or error})"
            ) from None
        siglip = isinstance(model, DualEncoder) and "siglip" in model.model.config.model_type
        self.key = "CLIPScore" if self.comparable else "SigLIPScore" if siglip else "EncoderScore"
        self._texts = TextVectors(self.config, self.device, lambda: model, keep=True)

    @property
    def details(self) -> dict[str, Any]:
        found: dict[str, Any] = {"name": self.encoder, "comparable": self.comparable}
        if not self.comparable:
            found["note"] = (
                f"{self.key} is CLIPScore's formula with {self.encoder}, not with the paper's "
                "encoder: it is not comparable with published CLIPScores."
            )
        return {"encoder": found}

    def texts(self, texts: Sequence[str]) -> Tensor:
        return self._texts([PREFIX + text for text in texts])

    def pictures(self, paths: Sequence[Path]) -> Tensor:
        weights = [file for file in Path(self.encoder).glob("*") if file.is_file()]
        digests = list(map(file_digest, paths))
        with TemporaryDirectory() as scratch:
            out = Path(scratch, "vectors.parquet")
            extract_embeddings(self.config, paths, digests, self.device, out, weights)
            return read_embeddings(out)

    def __call__(
        self,
        paths: Sequence[Path],
        systems: Sequence[Sequence[str]],
        references: Sequence[Sequence[str]] | None,
    ) -> list[dict[str, Measure]]:
        """Each system has a caption for each picture."""
        found = []
        with redirect_stdout(sys.stderr):  # the cache says what it has, and stdout is the result's
            pictures, truths = self.pictures(paths), None
            if references is not None:
                flat = self.texts([text for own in references for text in own])
                truths = flat.split([len(own) for own in references])
            for captions in systems:
                said = self.texts(captions)
                spoken = torch.tensor([bool(words(text)) for text in captions])
                scores = {self.key: clip_scores(pictures, said) * spoken}
                if truths is not None:
                    scores[f"Ref{self.key}"] = ref_clip_scores(scores[self.key], said, truths)
                found.append({key: mean(own.double().numpy()) for key, own in scores.items()})
        return found
