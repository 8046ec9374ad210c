"""An index of the images whose captions contain each concept, or say each pair or relation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product

from captioning.benchmark.concepts import Concept, Pair, PairOrRelation, Relation, Target, word_set
from captioning.benchmark.matching import relation_wordings
from captioning.benchmark.prose.pairs import find_pairs
from captioning.benchmark.prose.relations import find_relations
from captioning.benchmark.unlisted import category_of
from captioning.language.lexicon import word_list
from captioning.language.tree import Parse, children

# These words name nothing visible, so they are never proposed as concepts.
NOT_VISUAL = word_list(
    "be do get have make take appear seem other several many few same different various own more "
    "next front top side middle background foreground group couple lot one something someone "
    "area"
)

type Parsed = Sequence[Sequence[Parse]]  # for each image, the sentences of its captions


def new_concepts(images: Parsed, known: Iterable[Concept], least: int) -> list[Concept]:
    """Make a concept for each word that is in at least `least` images and in no known concept."""
    concepts = list(known)
    covered = {(form, concept.pos) for concept in concepts for form in concept.forms}
    names = {concept.name for concept in concepts} | NOT_VISUAL
    counts: Counter[tuple[str, str]] = Counter()
    objects: Counter[str] = Counter()  # a verb's uses with an object, minus its uses without
    for parses in images:
        counts.update({(token.lemma, token.pos) for parse in parses for token in parse})
        for parse in parses:
            for index, token in enumerate(parse):
                if token.pos == "VERB":
                    objects[token.lemma] += 1 if children(parse, index, "obj") else -1
    found = []
    for (word, pos), count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        usable = word.isalpha() and word not in names and (word, pos) not in covered
        if pos in ("NOUN", "ADJ", "VERB") and usable and count >= least:
            verb = "transitive" if objects[word] > 0 else "intransitive"
            category = verb if pos == "VERB" else category_of(word, pos)
            names.add(word)  # a word keeps only its most frequent part of speech
            found.append(Concept(word, category, frozenset([word])))
    return found


class Occurrences:
    """Maps each word and each word pair to its images, after one pass over the captions."""

    def __init__(
        self, images: Sequence[Sequence[str]], parses: Mapping[str, Sequence[Parse]]
    ) -> None:
        self._texts, self._parses = images, parses  # relations are found only when asked for
        self._captions: dict[str, set[tuple[int, int]]] = defaultdict(set)  # (image, caption)
        self._words: dict[tuple[str, str], set[int]] = defaultdict(set)
        # Noun -> (modifier, part of speech) -> the image of each caption that says the pair.
        self._pairs: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(dict)
        found = {text: find_pairs(own) for text, own in parses.items()}
        for image, texts in enumerate(images):
            for place, text in enumerate(texts):
                for word in word_set(text):
                    self._captions[word].add((image, place))
                for word, pos in found[text].words:
                    self._words[word, pos].add(image)
                    # A noun concept matches a word with any tag.
                    self._words[word, "NOUN"].add(image)
                for name, word, pos in found[text].spellings:
                    self._pairs[name].setdefault((word, pos), []).append(image)
        # Each returns a set of images: those with a concept, a pair, or all words of a target.
        self.having, self.saying = cache(self._having), cache(self._saying)
        self.with_all_words = cache(self._with_all_words)

    def pairs(self, concepts: Iterable[Concept]) -> list[Pair]:
        """List the pairs of these concepts that some caption says, named as black_dog or dog_run."""
        by_form = defaultdict(list)
        for concept in concepts:
            for form in concept.forms:
                by_form[form, concept.pos].append(concept)
        said = {
            both
            for name, modifiers in self._pairs.items()
            for modifier in modifiers
            for both in product(by_form[name, "NOUN"], by_form[modifier])
        }
        found = []
        for noun, other in said:
            first, second = (other, noun) if other.pos == "ADJ" else (noun, other)
            found.append(Pair(f"{first.name}_{second.name}", noun, other))
        return found

    def _having(self, concept: Concept) -> set[int]:
        return set().union(*(self._words.get((form, concept.pos), ()) for form in concept.forms))

    def by_concept(self, pair: PairOrRelation) -> dict[str, set[int]]:
        """Return the images of each concept, by name. A predicate's are found by word search."""
        found = {concept.name: self.having(concept) for concept in pair.concepts}
        if isinstance(pair, Relation):
            found[pair.predicate.name] = self.with_all_words(pair.predicate)
        return found

    def _relation_wordings(self, relation: Relation) -> dict[str, list[int]]:
        found = defaultdict(list)
        for image, place in self._captions_with_all(relation):
            said = find_relations(self._parses[self._texts[image][place]])
            for wording in relation_wordings(said, relation):
                found[" ".join(wording)].append(image)
        return found

    def _wordings(self, pair: PairOrRelation) -> dict[str, list[int]]:
        if isinstance(pair, Relation):
            return self._relation_wordings(pair)
        pos = pair.other.pos
        return {
            f"{word} {name}" if pos == "ADJ" else f"{name} {word}": images
            for name in pair.noun.forms & self._pairs.keys()
            for word in pair.other.forms
            if (images := self._pairs[name].get((word, pos)))
        }

    def _saying(self, pair: PairOrRelation) -> set[int]:
        return set().union(*self._wordings(pair).values())

    def wording(self, pair: PairOrRelation) -> str:
        """Return the pair's commonest wording: for small_child, that may be "little girl"."""
        found = self._wordings(pair)
        return min(found, key=lambda words: (-len(found[words]), words), default="")

    def _captions_with(self, concept: Concept) -> set[tuple[int, int]]:
        each = ([self._captions[word] for word in term] for term in concept.search_terms)
        return set().union(*(set.intersection(*captions) for captions in each))

    def _captions_with_all(self, target: Target) -> set[tuple[int, int]]:
        return set.intersection(*map(self._captions_with, target.concepts))

    def _with_all_words(self, target: Target) -> set[int]:
        return {image for image, _ in self._captions_with_all(target)}
