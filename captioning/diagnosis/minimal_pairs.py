"""Minimal pairs: a true caption of an image, and a false one that differs from it very little."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product

from captioning.benchmark.concepts import Pair, word_set
from captioning.benchmark.matching import parse_sentences, prose_wordings
from captioning.benchmark.occurrences import NOT_VISUAL
from captioning.benchmark.prose.pairs import CaptionPairs, Modifier, find_pairs
from captioning.benchmark.unlisted import category_of
from captioning.language.cache import CachedParser
from captioning.language.lexicon import indefinite_article, inflections

SEED = 0
# These are true of nearly anyone, so they would not make a caption false.
NEVER_FALSE = NOT_VISUAL | {"wear", "dress", "look"}
ARTICLE = re.compile(r"\b(a)n?\s+$", re.IGNORECASE)
EARLIER_SENTENCES = re.compile(r".*[.!?]\s+", re.DOTALL)


@dataclass(frozen=True)
class MinimalPair:
    image: str
    caption: str
    negative: str
    others: Sequence[str] = ()  # the wrong pictures, on which the same two captions are compared


def _places(form: str, text: str) -> list[re.Match[str]]:
    pattern = r"[\s-]+".join(map(re.escape, form.split()))
    return list(re.finditer(rf"\b{pattern}\b", text, re.IGNORECASE))


def swapped(text: str, noun: str, modifier: str, rival: str) -> tuple[str, str] | None:
    """Return the sentence up to the end of the pair, as it is and with `rival` for `modifier`.

    What follows the pair is left out. After "a woman riding", the words "a horse" are likelier than
    after "a woman holding" on any picture, and by less on one that shows a horse. That would hide
    what the model knows of the verb.
    """
    both = list(product(_places(noun, text), _places(modifier, text)))
    if not both:
        return None
    name, word = min(both, key=lambda found: abs(found[0].start() - found[1].start()))
    earlier = EARLIER_SENTENCES.match(text, 0, min(name.start(), word.start()))
    start, end = earlier.end() if earlier else 0, max(name.end(), word.end())
    ending = indefinite_article(rival)[1:]
    before = ARTICLE.sub(lambda article: f"{article[1]}{ending} ", text[start : word.start()])
    rival = rival.capitalize() if word[0].istitle() else rival
    return text[start:end], before + rival + text[word.end() : end]


def _ending(verb: str) -> str:
    return next((end for end in ("ing", "ed", "s") if verb.endswith(end)), "")


def _rivals(pair: Pair, captions: Iterable[CaptionPairs]) -> list[Modifier]:
    """List the other modifiers of the pair's kind, first those most often said of its noun."""
    of_noun, of_any = Counter[Modifier](), Counter[Modifier]()
    for mention in (mention for caption in captions for mention in caption.nouns):
        said = [modifier._replace(precedes_subject=False) for modifier in mention.modifiers]
        of_any.update(said)
        of_noun.update(said if mention.text in pair.noun.forms else ())
    own = pair.other
    alike = (
        word
        for word in of_any
        if word.pos == own.pos
        and word.text not in own.forms
        and word.lemma not in NEVER_FALSE
        and (own.pos == "VERB" or category_of(word.lemma, "ADJ") == category_of(own.name, "ADJ"))
    )
    return sorted(alike, key=lambda word: (-of_noun[word], -of_any[word], word.text))


def _from_references(
    pair: Pair, references: Mapping[str, CaptionPairs], true: Set[str], rivals: Sequence[Modifier]
) -> tuple[str, str] | None:
    """Use the first reference that says the pair, and the first rival that is not a `true` word."""
    for text, found in references.items():
        taken = {*true, *word_set(text)}
        false = (word for word in rivals if taken.isdisjoint(inflections(word.lemma, word.pos)))
        for rival, (noun, modifier) in product(false, sorted(prose_wordings(found, pair))):
            fits = rival.pos == "ADJ" or _ending(rival.text) == _ending(modifier)
            if fits and (both := swapped(text, noun, modifier, rival.text)):
                return both
    return None


def build_minimal_pairs(
    pair: Pair,
    references: Mapping[str, Sequence[str]],
    shown: Sequence[str],
    noun_only: Sequence[str],
    parser: CachedParser,
    others: int,
) -> list[MinimalPair]:
    """Build a minimal pair for each image in `shown`, by replacing the pair's modifier.

    The wording is from another image in `shown`. An image's own wording would fit it better than
    the wrong pictures in other ways too, and a model that cannot see the modifier would not score 50.

    Each gets up to `others` of the images in `noun_only`, which show the noun without the modifier.
    No such image is used twice, so that the minimal pairs are independent. There are therefore no
    more minimal pairs than such images.
    """
    texts = dict.fromkeys(text for image in (*shown, *noun_only) for text in references[image])
    with_noun = (text for text in texts if pair.noun.may_be_in(word_set(text)))
    found = defaultdict[str, CaptionPairs](CaptionPairs)
    found.update({text: find_pairs(parses) for text, parses in parse_sentences(with_noun, parser)})
    rivals, rng = _rivals(pair, list(found.values())), random.Random(SEED)
    order, built = rng.sample(shown, len(shown)), []
    for image, lender in zip(order, [*order[1:], *order[:1]], strict=True):
        true = set().union(*map(word_set, references[image]))
        lent = {text: found[text] for text in references[lender]}
        if both := _from_references(pair, lent, true, rivals):
            built.append(MinimalPair(image, *both))
    kept, wrong = built[: len(noun_only)], rng.sample(noun_only, len(noun_only))
    return [replace(each, others=wrong[n :: len(kept)][:others]) for n, each in enumerate(kept)]


def with_shuffled_pictures(pairs: Sequence[MinimalPair]) -> list[MinimalPair]:
    """Give each minimal pair the picture of another. It takes two images at least."""
    images = sorted({pair.image for pair in pairs})
    random.Random(SEED).shuffle(images)
    other = dict(zip(images, [*images[1:], images[0]], strict=True))
    return [replace(pair, others=[other[pair.image]]) for pair in pairs]
