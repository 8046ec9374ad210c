"""The likelihood of texts for new pictures, under an export or a Hub model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from captioning.diagnosis.contrast import Likelihood
from captioning.diagnosis.likelihood import ModelLikelihood, can_write
from captioning.exported.given import Picture
from captioning.exported.hub_system import HubSystem
from captioning.exported.loaded import Exported
from captioning.vision.hub_likelihood import HubLikelihood


@dataclass(frozen=True)
class ExportLikelihood:
    """A `Likelihood` by the export's model, without its search or re-ranker."""

    export: Exported
    pictures: Mapping[str, Path]

    def knows(self, word: str) -> bool:
        return can_write(self.export.components.tokenizer, word)

    def __call__(self, cases: Sequence[tuple[str, str]]) -> list[float]:
        texts, found = defaultdict(list), dict[tuple[str, str], float]()
        for image, text in cases:
            texts[image].append(text)
        names, components = iter(texts), self.export.components
        for _, queries in self.export.encoded([Picture(self.pictures[image]) for image in texts]):
            rows = {next(names): row for row in queries.images.tolist()}
            own = [(image, text) for image in rows for text in texts[image]]
            score = ModelLikelihood(components.model, components.tokenizer, queries.loader, rows)
            found.update(zip(own, score(own), strict=True))
        return [found[case] for case in cases]


def likelihood_of(system: Exported | HubSystem, pictures: Mapping[str, Path]) -> Likelihood:
    if isinstance(system, Exported):
        return ExportLikelihood(system, pictures)
    return HubLikelihood(system.captioner.load(), pictures, system.captioner.batch_size)
