"""Within one sentence: which nouns and pronouns a word describes."""

from captioning.benchmark.prose import wording
from captioning.language.lexicon import COLOURS, SIZES
from captioning.language.tree import NOUNS, ROOT, Parse, Token, children

TOPIC = ROOT  # the owner of a fragment such as "black and white": whatever was last spoken of
SUBJECTS = ("nsubj", "nsubj:pass")
CARRIED_ON = ("conj", "advcl", "xcomp", "ccomp", "parataxis", "dep", "appos", "advmod")


def is_adjective(token: Token) -> bool:
    return token.pos == "ADJ" or token.text in COLOURS


def is_verb(token: Token) -> bool:
    return token.pos == "VERB" or (token.text == "seated")


def is_thing(token: Token) -> bool:
    return token.pos in (*NOUNS, "PRON") and token.text not in COLOURS


def cases(parse: Parse, index: int) -> set[str]:
    return {parse[child].text for child in children(parse, index, "case")}


def members(parse: Parse, noun: int) -> list[int]:
    """For "a group of women", the women."""
    if parse[noun].lemma not in wording.GROUPS:
        return [noun]
    return [i for i in children(parse, noun, "nmod") if "of" in cases(parse, i)] or [noun]


def conjuncts(parse: Parse, noun: int) -> list[int]:
    joined = children(parse, noun, "conj")
    return [noun, *(i for i in joined if is_thing(parse[i]) and not children(parse, i, *SUBJECTS))]


def _described(parse: Parse, clause: int) -> list[int]:
    """The nouns that a participle or a relative clause hangs on."""
    noun = parse[clause].head
    if children(parse, noun, "cop") and cases(parse, noun):  # "he is in the air jumping"
        return subjects(parse, noun)
    first = parse[noun].head if parse[noun].dep == "conj" else noun
    joined = [i for i in conjuncts(parse, first) if i < clause]
    if noun == first and len(joined) > 1:
        return joined
    # "A man and a woman sitting", but not "a man and a woman holding a cup".
    bare = not any(children(parse, i, "acl", "nmod") for i in joined if i != noun)
    alike = all(parse[i].lemma in wording.PEOPLE for i in joined)
    return (
        joined
        if noun in joined and bare and alike and not children(parse, clause, "obj")
        else [noun]
    )


def subjects(parse: Parse, index: int) -> list[int]:
    """Those of a predicate, its own or taken over from the clause that it carries on."""
    token, head = parse[index], parse[index].head
    own = children(parse, index, *SUBJECTS)
    if token.pos == "VERB":  # "a dog runs", read as a compound
        own = own or [i for i in children(parse, index, "compound") if is_thing(parse[i])]
    if named := [i for i in own if parse[i].text not in wording.RELATIVES]:
        return [i for noun in named for i in conjuncts(parse, noun)]
    if head == ROOT:
        return [index] if is_thing(token) and not is_verb(token) else [TOPIC]
    if token.dep in ("acl", "acl:relcl") and is_thing(parse[head]):
        return _described(parse, index)
    if token.dep == "xcomp" and (objects := children(parse, head, "obj")):
        return objects
    if token.dep in (*CARRIED_ON, "amod", "acl", "compound"):
        if is_thing(parse[head]) and (token.dep == "amod" or not children(parse, head, "cop")):
            return [head]
        return subjects(parse, head)
    if token.dep in ("obl", "nmod") and is_adjective(token) and cases(parse, index) == {"of"}:
        return subjects(parse, head)  # "a mix of black and white"
    return []


def doers(parse: Parse, verb: int) -> list[int]:
    token = parse[verb]
    helpers = {parse[i].text for i in children(parse, verb, "aux", "mark")}
    if "to" in helpers and parse[token.head].lemma not in wording.SEEMING:
        return []  # "about to jump"
    participle = token.dep in ("acl", "amod", "advcl") and not children(parse, verb, *SUBJECTS)
    passive = children(parse, verb, "aux:pass", "nsubj:pass") or (
        participle and not token.text.endswith(("ing", "s")) and token.text != token.lemma
    )
    if passive and token.lemma not in wording.POSTURES:
        return [i for i in children(parse, verb, "obl") if "by" in cases(parse, i)]
    return subjects(parse, verb)


def _possessors(parse: Parse, part: int) -> list[int]:
    """For "its fur", "the fur of a dog", "a dog with fur" and "it has fur"."""
    token = parse[part]
    if own := children(parse, part, "nmod:poss") or [
        i for i in children(parse, part, "nmod") if "of" in cases(parse, i)
    ]:
        return own
    if token.head == ROOT or token.dep in SUBJECTS:
        return [TOPIC]
    if token.dep == "conj":
        return _possessors(parse, token.head)
    if "with" in cases(parse, part):
        return [token.head] if token.dep == "nmod" else subjects(parse, token.head)
    if token.dep == "obj" and parse[token.head].lemma in ("have", "sport"):
        return subjects(parse, token.head)
    return subjects(parse, part) if children(parse, part, "cop") else []


def bearers(parse: Parse, adjective: int) -> list[tuple[int, bool]]:
    """Each with whether the adjective is only that of its coat."""
    text = parse[adjective].text
    coated = False
    if [t.text for t in parse[adjective + 1 : adjective + 2]] == ["-"]:
        second = parse[min(adjective + 2, len(parse) - 1)]
        coated = second.text in wording.COATED and text not in SIZES
        if not (coated or second.text in ("and", "sized", "looking") or second.text in COLOURS):
            return []  # "black-eyed", "short-haired"
        last = adjective
        while [t.text for t in parse[last + 1 : last + 2]] == ["-"] and last + 2 < len(parse):
            last += 2
        if last + 1 < len(parse) and is_thing(parse[last + 1]):
            noun = last + 1
            while parse[noun].dep == "compound" and is_thing(parse[parse[noun].head]):
                noun = parse[noun].head
            return _through_parts(parse, text, [noun], coated)
    return _through_parts(parse, text, subjects(parse, adjective), coated)


def _through_parts(
    parse: Parse, adjective: str, owners: list[int], coated: bool
) -> list[tuple[int, bool]]:
    found = []
    for owner in owners:
        lemma = "" if owner == TOPIC else parse[owner].lemma
        if lemma in wording.COATS and adjective in COLOURS:
            found += [(i, True) for i in _possessors(parse, owner)]
        elif lemma in wording.BUILDS and adjective in SIZES:
            found += [(i, False) for i in _possessors(parse, owner)]
        else:
            found.append((owner, coated))
    return found
