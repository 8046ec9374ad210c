"""Correct the errors that spaCy's English models, which were trained on prose, make on captions.

The benchmark's matching rule and the scene graphs read the corrected tree. The corrections are
grammatical, and do not depend on which concepts are held out.
"""

from captioning.language import lexicon
from captioning.language.tree import (
    NOUNS,
    ROOT,
    Parse,
    Token,
    attach,
    children,
    promote,
)

JOINERS = ("and", ",", "-", "&", "/", "or")


def repair(parse: Parse) -> None:
    _mend_tags(parse)
    _find_hidden_verbs(parse)
    _bind_adjectives(parse)
    _lift_participles(parse)


def _retag(token: Token, pos: str) -> None:
    token.pos, token.lemma = pos, lexicon.lemma(token.text, pos, token.text)


def _is_animate(token: Token) -> bool:
    return token.lemma in lexicon.ANIMATE and token.pos in (*NOUNS, "PRON")


def _mend_tags(parse: Parse) -> None:
    """Correct tags such as "a white/PROPN tanker", "a tiny kitten/ADJ" and "a female/ADJ laying"."""
    plain = lexicon.COLOURS | lexicon.SIZES
    for index in reversed(range(len(parse))):
        token, rest = parse[index], parse[index + 1 :]
        after = next((other for other in rest if other.text not in JOINERS), None)
        before_noun = bool(rest) and rest[0].pos in (*NOUNS, "ADJ")
        in_list = after is not None and after.pos == "ADJ" and after.text in plain
        if (
            token.pos in NOUNS
            and token.text in plain
            and (before_noun or in_list or token.dep == "amod")
        ):
            _retag(token, "ADJ")
        elif token.pos == "ADJ" and token.text in lexicon.ANIMATE:
            only_noun = "ADJ" not in lexicon.possible_lemmas(token.text)
            if only_noun or (rest and rest[0].pos in ("VERB", "AUX", "ADP")):
                _retag(token, "NOUN")
                if token.dep == "amod" and token.head == index + 1:
                    token.dep = "nsubj" if rest[0].pos == "VERB" else "compound"


def _is_hidden_verb(parse: Parse, index: int) -> bool:
    noun, token = parse[index - 1], parse[index]
    bases = lexicon.possible_lemmas(token.text).get("VERB")
    if not bases or token.pos not in NOUNS or noun.pos not in NOUNS:
        return False
    if token.dep == "compound" and token.head > index:
        return False
    if token.text.endswith("ing") and token.text != bases[0]:
        return _is_animate(noun)
    start = index - 1
    while start and (parse[start - 1].pos in (*NOUNS, "ADJ") or parse[start - 1].text == "-"):
        start -= 1
    no_verb = not any(children(parse, i, "nsubj", "nsubj:pass") for i in range(len(parse)))
    plural = noun.text != noun.lemma or noun.text == "people"
    if token.text.endswith("s") and token.text != bases[0]:
        one = start > 0 and parse[start - 1].text in ("a", "an", "one", "another")
        return not plural and (one or (no_verb and _is_animate(noun)))
    return token.text == bases[0] and plural and no_verb and _is_animate(noun)


def _find_hidden_verbs(parse: Parse) -> None:
    """Retag verbs that were parsed as nouns, as in "a little girl rides" and "a man surfing"."""
    for index in range(1, len(parse)):
        noun, verb = index - 1, parse[index]
        if parse[noun].head != index or not _is_hidden_verb(parse, index):
            continue
        _retag(verb, "VERB")
        promote(parse, noun, index, "acl")
        for child in children(parse, index):
            if child < noun:
                parse[child].head = noun
            else:
                renamed = {"nmod": "obl", "appos": "obj", "acl": "advcl"}
                parse[child].dep = renamed.get(parse[child].dep, parse[child].dep)
        if not verb.text.endswith("ing"):
            subject = noun
            while (
                parse[subject].dep in ("nmod", "obl", "obj", "acl")
                and parse[subject].head < subject
            ):
                subject = parse[subject].head
            if parse[subject].pos not in (*NOUNS, "PRON"):
                subject = noun
            promote(parse, index, subject, "nsubj")


def _bind_adjectives(parse: Parse) -> None:
    """Attach each adjective to its phrase's last noun, as in "a red and white tow truck"."""
    for index in range(1, len(parse)):
        token = parse[index]
        opens = token.pos in NOUNS or (token.pos == "VERB" and token.dep == "amod")
        if not opens or parse[index - 1].pos != "ADJ":
            continue
        noun = index
        while parse[noun].head > noun and parse[noun].dep in ("compound", "amod", "nmod"):
            if parse[parse[noun].head].pos == "VERB" and parse[parse[noun].head].dep != "amod":
                break
            noun = parse[noun].head
        if parse[noun].pos not in NOUNS:
            continue
        start = index - 1
        while start and (parse[start - 1].pos == "ADJ" or parse[start - 1].text in JOINERS):
            start -= 1
        for adjective in range(start, index):
            if parse[adjective].pos != "ADJ" or _stands_alone(parse, adjective):
                continue
            if not _is_shade(parse, adjective):
                attach(parse, adjective, noun, "amod")
                for child in children(parse, adjective):
                    if (
                        parse[child].dep not in ("advmod", "cc", "punct")
                        and not start <= child < index
                    ):
                        parse[child].head = noun


def _stands_alone(parse: Parse, adjective: int) -> bool:
    """Check for an adjective that ends a clause, as "red" in "the bus is red and white cars pass"."""
    return bool(children(parse, adjective, "cop")) and parse[adjective + 1].text in JOINERS


def _is_shade(parse: Parse, adjective: int) -> bool:
    return parse[adjective].text in ("dark", "light", "bright") and parse[adjective].dep == "amod"


def _lift_participles(parse: Parse) -> None:
    """Attach a participle to the wearer: in "a woman in a wet suit riding", the suit does not ride."""
    for index, token in enumerate(parse):
        if token.dep != "acl" or not token.text.endswith("ing") or _is_animate(parse[token.head]):
            continue
        worn = token.head
        if parse[worn].dep == "conj":
            worn = parse[worn].head
        wearer = parse[worn].head
        cases = {parse[case].text for case in children(parse, worn, "case")}
        if (
            wearer != ROOT
            and parse[wearer].lemma in ("wear", "dress")
            and parse[wearer].dep == "acl"
        ):
            wearer = parse[wearer].head
        elif parse[worn].dep != "nmod" or not (
            "in" in cases or (cases & {"with", "on"} and children(parse, index, "obj"))
        ):
            continue
        if _is_animate(parse[wearer]):
            token.head = wearer
