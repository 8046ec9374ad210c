"""A beam search whose best caption is then edited to use words that the picture supports."""

import torch

from captioning.batches.packing import ImageBatch
from captioning.batches.vocabulary import END, Vocabulary
from captioning.composers.rewriting.config import EditConfig
from captioning.composers.rewriting.drafts import Draft, Edit, InventoryIndex
from captioning.composers.rewriting.evidence import Evidence
from captioning.decoding.beam import BeamSearch, Hypothesis


class RewritingSearch:
    """Has the interface of `BeamSearch`. The edited caption comes first, then the unedited beam."""

    groups = 1

    def __init__(
        self, search: BeamSearch, evidence: Evidence, vocabulary: Vocabulary, config: EditConfig
    ) -> None:
        self.search, self.evidence, self.config = search, evidence, config
        self.model, self.vocabulary = search.model, vocabulary
        self.lookup = InventoryIndex(self.evidence.words)
        self.reads_vectors = bool(self.evidence.phrases.shape[2])

    def _finish(self, images: ImageBatch, drafts: list[Draft], width: int, max_words: int) -> None:
        """Let the model complete each draft that an edit has cut short."""
        if all(draft.ended for draft in drafts):
            return
        encode = self.vocabulary.encode
        # A finished draft stays as it is, so its beam is made to end at once.
        starts = [[*encode(d.said[:1]), END] if d.ended else encode(d.said) for d in drafts]
        places = min(max(map(len, starts)), max_words)
        allowed = torch.ones(len(drafts), 1, places, len(self.vocabulary), dtype=torch.bool)
        for (masks,), start in zip(allowed, starts, strict=True):
            words = start[:places]
            masks[: len(words)] = False
            masks[range(len(words)), words] = True
        beams = self.search(images, width, max_words, 1, allowed.to(images.regions.device))
        for draft, (best,) in zip(drafts, beams, strict=True):
            if not draft.ended:
                draft.said, draft.ended = self.vocabulary.decode(best.words), True

    def _edit(
        self, images: ImageBatch, beams: list[list[Hypothesis]], width: int, max_words: int
    ) -> list[Draft]:
        config, decode = self.config, self.vocabulary.decode
        chances, subjects = (each.cpu().numpy() for each in self.evidence(images, config.left_out))
        drafts = [
            Draft(decode(beam[0].words), self.lookup, own, subject, config.threshold)
            for beam, own, subject in zip(beams, chances, subjects, strict=True)
        ]
        for part, edit in (("subject", Draft.edit_subject), ("verbs", Draft.edit_verb)):
            for draft in drafts if part not in config.without else ():
                edit(draft)
            self._finish(images, drafts, width, max_words)
        for draft in drafts if "adjectives" not in config.without else ():
            draft.edit_adjectives(max_words)
        return drafts

    def explain(self, image: ImageBatch, width: int, max_words: int) -> tuple[str, list[Edit]]:
        """Return one image's unedited caption, and the edits made to it."""
        beams = self.search(image, width, max_words, 1)
        (draft,) = self._edit(image, beams, width, max_words)
        return " ".join(self.vocabulary.decode(beams[0][0].words)), draft.edits

    def __call__(
        self, images: ImageBatch, width: int, max_words: int, keep: int
    ) -> list[list[Hypothesis]]:
        beams, found = self.search(images, width, max_words, keep), []
        for beam, draft in zip(beams, self._edit(images, beams, width, max_words), strict=True):
            first = beam[0]._replace(words=list(self.vocabulary.encode(draft.said)))
            found.append([first, *(each for each in beam if each.words != first.words)][:keep])
        return found
