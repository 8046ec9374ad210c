"""The matching rule of Nikolaus et al. (2019), which follows the edges of a dependency tree.

It is the default only for their four groups of pairs, whose scores must compare with published ones.
"""

from captioning.benchmark.concepts import Concept, Pair, Wording
from captioning.language.tree import Parse, Token, children


def benchmark_wordings(parse: Parse, target: Concept | Pair) -> set[Wording]:
    """Return the word forms with which the caption says the target, if it does."""
    if not isinstance(target, Pair):
        return {(token.text,) for token in parse if _is_form_of(token, target)}
    return {
        (token.text, parse[modifier].text)
        for noun, token in enumerate(parse)
        if _is_form_of(token, target.noun)
        for modifier in _modifiers(parse, noun, target.other.pos)
        if _is_form_of(parse[modifier], target.other)
    }


def _is_form_of(token: Token, concept: Concept) -> bool:
    """Check whether the token is a form of the concept. As in the benchmark, a noun may have any tag."""
    return token.text in concept.forms and concept.pos in ("NOUN", token.pos)


def _modifiers(parse: Parse, noun: int, pos: str) -> list[int]:
    """Return the indices of the noun's verbs or of its adjectives, whichever `pos` names."""
    predicates = [parse[noun].head] if parse[noun].dep == "nsubj" else []
    if pos == "VERB":
        return predicates + children(parse, noun, "acl", "acl:relcl")
    direct = [i for i in predicates + children(parse, noun, "amod") if parse[i].pos == "ADJ"]
    return direct + [i for head in direct for i in children(parse, head, "conj", "amod")]
