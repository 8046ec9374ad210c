"""`clipscore` as a metric. It imports torch only once it is used."""

import logging
from collections.abc import Sequence
from itertools import groupby

from captioning.evaluation.metric import Metric, Sample, Tools, Values

log = logging.getLogger(__name__)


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
        found: list[Values] = []
        for (paths, truths), alike in groupby(samples, lambda s: (s.pictures, s.references)):
            captions = [sample.captions for sample in alike]
            found += self.judge(paths, captions, truths if all(truths) else None)
        return found
