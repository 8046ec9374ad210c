"""Which images of a data set have each concept, and which say each pair."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from captioning.benchmark.concepts import Concept, Pair
from captioning.benchmark.matching import word_set
from captioning.benchmark.prose.reading import Reading
from captioning.language import lexicon
from captioning.language.tree import Parse, children

# These say nothing that a picture shows.
EMPTY = frozenset(
    "be do get have make take appear seem other several many few same different various own more "
    "next front top side middle background foreground group couple lot one something someone".split()
)

type Parsed = Sequence[Sequence[Parse]]  # for each image, the sentences of its captions


def new_concepts(images: Parsed, known: Iterable[Concept], least: int) -> list[Concept]:
    """A concept, with no synonym, for each word in `least` images that no known one covers."""
    concepts = list(known)
    covered = {(form, concept.pos) for concept in concepts for form in concept.forms}
    names = {concept.name for concept in concepts} | EMPTY
    counts: Counter[tuple[str, str]] = Counter()
    objects: Counter[str] = Counter()  # a verb's uses with an object, less those without
    for parses in images:
        counts.update({(token.lemma, token.pos) for parse in parses for token in parse})
        for parse in parses:
            for index, token in enumerate(parse):
                if token.pos == "VERB":
                    objects[token.lemma] += 1 if children(parse, index, "obj") else -1
    found = []
    for (word, pos), count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        size = "size" if word in lexicon.SIZES else "quality"
        category = {
            "NOUN": "animate" if word in lexicon.ANIMATE else "inanimate",
            "ADJ": "colour" if word in lexicon.COLOURS else size,
            "VERB": "transitive" if objects[word] > 0 else "intransitive",
        }.get(pos)
        usable = word.isalpha() and word not in names and (word, pos) not in covered
        if category and usable and count >= least:
            names.add(word)  # a name has one category: its most frequent
            found.append(Concept(word, category, frozenset([word])))
    return found


class Occurrences:
    """The images of every concept and of every pair, from one pass over the captions."""

    def __init__(
        self,
        images: Sequence[Sequence[str]],
        parses: Mapping[str, Sequence[Parse]],
        concepts: Iterable[Concept],
    ) -> None:
        by_form = defaultdict(list)
        for concept in concepts:
            for form in concept.forms:
                by_form[form].append(concept)
        self.alone: dict[Concept, set[int]] = defaultdict(set)
        self._captions: dict[Concept, set[tuple[int, int]]] = defaultdict(set)
        self._together: dict[tuple[Concept, Concept], set[int]] = defaultdict(set)
        self._wordings: dict[tuple[Concept, Concept], Counter[str]] = defaultdict(Counter)
        for image, texts in enumerate(images):
            for place, text in enumerate(texts):
                for concept in (c for word in word_set(text) for c in by_form.get(word, ())):
                    self._captions[concept].add((image, place))
                reading = Reading.of(parses[text])
                for word, pos in reading.words:
                    for concept in by_form.get(word, ()):
                        if concept.pos in ("NOUN", pos):
                            self.alone[concept].add(image)
                for name, word, pos in reading.pairs:
                    for noun, other in product(by_form.get(name, ()), by_form.get(word, ())):
                        if (noun.pos, other.pos) == ("NOUN", pos):
                            self._together[noun, other].add(image)
                            said = f"{word} {name}" if pos == "ADJ" else f"{name} {word}"
                            self._wordings[noun, other][said] += 1

    @property
    def pairs(self) -> list[Pair]:
        """Those that some caption says, named in the order of their words in a sentence."""
        found = []
        for noun, other in self._together:
            first, second = (other, noun) if other.pos == "ADJ" else (noun, other)
            found.append(Pair(f"{first.name}_{second.name}", noun, other))
        return found

    def saying(self, pair: Pair) -> set[int]:
        return self._together.get((pair.noun, pair.other), set())

    def wording(self, pair: Pair) -> str:
        """The commonest. With synonyms, small_man may be mostly "little boy"."""
        found = self._wordings[pair.noun, pair.other]
        return min(found, key=lambda words: (-found[words], words), default="")

    def with_both_words(self, pair: Pair) -> set[int]:
        return {image for image, _ in self._captions[pair.noun] & self._captions[pair.other]}
