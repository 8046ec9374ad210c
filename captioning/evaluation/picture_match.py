"""The metric `clipscore`. This wrapper delays importing torch until the metric is used."""

import logging
from collections.abc import Sequence
from itertools import groupby

from captioning.evaluation.metric import Metric, Sample, Tools, Values

log = logging.getLogger(__name__)

TOO_LONG = (
    "%d captions and %d references are longer than the %d tokens that the encoder reads. The scores "
    "that this affects are means over sentences, and their names begin with Sentence. They do not "
    "compare with scores of whole captions."
)


class PictureMatch(Metric):
    needs = ("torch", "pictures")
    needs_references = False

    def __init__(self, tools: Tools) -> None:
        from captioning.evaluation.clipscore import ClipScore

        super().__init__(tools)
        self.judge = ClipScore(tools.encoder)
        self.details = self.judge.details
        if not self.judge.comparable:
            log.warning("%s", self.details["encoder"]["note"])

    def score(self, sample: Sample) -> Values:
        return self.score_each([sample])[0]

    def score_each(self, samples: Sequence[Sample]) -> Sequence[Values]:
        """If any caption is too long, all systems are scored by sentence, so that their scores compare."""
        said = self.judge.too_long(text for sample in samples for text in sample.captions)
        given = self.judge.too_long(t for each in samples for own in each.references for t in own)
        if said or given:
            log.warning(TOO_LONG, said, given, self.judge.passages.limit)
        found: list[Values] = []
        for (paths, truths), alike in groupby(samples, lambda s: (s.pictures, s.references)):
            captions = [sample.captions for sample in alike]
            found += self.judge(
                paths, captions, truths if all(truths) else None, said > 0, given > 0
            )
        return found
