"""A metric of one's own: `captioning score ... --metrics examples.brevity:Brevity`."""

import captioning


class Brevity(captioning.Metric):
    lower_is_better = ("too_long",)

    def score(self, sample: captioning.Sample) -> dict[str, list[bool]]:
        """Is the best caption longer than each of its image's references?"""
        longest = [max(len(text.split()) for text in texts) for texts in sample.references]
        lengths = [len(caption.split()) for caption in sample.captions]
        return {"too_long": [own > most for own, most in zip(lengths, longest, strict=True)]}
