"""A beam search whose best caption is then edited to use words that the picture supports."""

from collections.abc import Callable
from functools import partial

import torch

from captioning.batches.packing import ImageBatch
from captioning.batches.sentences import join_words
from captioning.batches.vocabulary import END, Vocabulary
from captioning.composers.rewriting.config import EditConfig
from captioning.composers.rewriting.drafts import Draft, InventoryIndex
from captioning.composers.rewriting.evidence import Evidence
from captioning.decoding.beam import BeamSearch, Hypothesis

PERCENTAGES = (
    "A percentage below is the chance that a person who saw the picture would say the word."
)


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
        rounds: dict[str, Callable[[Draft], None]] = {
            "subject": Draft.edit_subject,
            "verbs": Draft.edit_verb,
            "adjectives": partial(Draft.edit_adjectives, max_words=max_words),
        }
        for edit in (edit for part, edit in rounds.items() if part not in config.without):
            changed = []
            for draft in drafts:
                before = len(draft.edits)
                edit(draft)
                if new := [each.described() for each in draft.edits[before:]]:
                    result = "That gave" if draft.ended else "The model then wrote the rest again:"
                    changed.append((draft, " ".join([*new, result])))
            self._finish(images, drafts, width, max_words)
            for draft, change in changed:
                draft.notes.append(f"{change} “{join_words(draft.said)}”.")
        return drafts

    def _edited_first(self, beam: list[Hypothesis], draft: Draft) -> list[Hypothesis]:
        if not draft.edits:
            return [
                each.noted("The model wrote it, and the editor changed nothing.") for each in beam
            ]
        original = join_words(self.vocabulary.decode(beam[0].words))
        first = beam[0]._replace(words=list(self.vocabulary.encode(draft.said)))
        unedited = (
            "The model wrote it, and it has no edits. The editor's caption was "
            f"“{join_words(draft.said)}”."
        )
        return [
            first.noted(f"The model's draft was “{original}”. {PERCENTAGES}", *draft.notes),
            *(each.noted(unedited) for each in beam if each.words != first.words),
        ]

    def __call__(
        self, images: ImageBatch, width: int, max_words: int, keep: int
    ) -> list[list[Hypothesis]]:
        beams = self.search(images, width, max_words, keep)
        drafts = self._edit(images, beams, width, max_words)
        return [self._edited_first(*own)[:keep] for own in zip(beams, drafts, strict=True)]
