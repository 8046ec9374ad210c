"""How often captions use attribute words, as in CNM's figure 5."""

from collections.abc import Collection, Mapping, Sequence

from captioning.evaluation.measures import Measure, mean
from captioning.language.tokens import words

EXAMPLES = ("two", "three")  # the words that the paper counts separately


def word_counts(
    captions: Sequence[str], lists: Mapping[str, Collection[str]]
) -> dict[str, Measure]:
    """The mean number of each list's words in a caption."""
    said = [words(caption) for caption in captions]
    sets = {name: set(listed) for name, listed in lists.items()} | {w: {w} for w in EXAMPLES}
    return {
        f"words/{name}": mean([float(sum(word in listed for word in own)) for own in said], unit=1)
        for name, listed in sets.items()
    }
