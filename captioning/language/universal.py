"""Convert the trees of spaCy's English models to Universal Dependencies."""

from captioning.language.tree import ROOT, Parse, children, move_children, promote

RENAMED = {
    "ROOT": "root",
    "acomp": "xcomp",
    "attr": "xcomp",
    "oprd": "xcomp",
    "auxpass": "aux:pass",
    "csubjpass": "csubj:pass",
    "nsubjpass": "nsubj:pass",
    "dative": "iobj",
    "dobj": "obj",
    "pobj": "obj",
    "pcomp": "advcl",
    "prep": "advmod",
    "agent": "advmod",
    "neg": "advmod",
    "quantmod": "advmod",
    "npadvmod": "obl:unmarked",
    "poss": "nmod:poss",
    "predet": "det:predet",
    "preconj": "cc:preconj",
    "prt": "compound:prt",
    "relcl": "acl:relcl",
    "intj": "discourse",
    "meta": "dep",
}


def to_universal(parse: Parse) -> None:
    """Rewrite the tree in place, so that function words depend on content words."""
    _lower_prepositions(parse)
    _lower_copulas(parse)
    _flatten_lists(parse)
    for token in parse:
        token.dep = RENAMED.get(token.dep, token.dep)


def _lower_prepositions(parse: Parse) -> None:
    for index in reversed(range(len(parse))):  # the inner one first, as in "out of the water"
        token = parse[index]
        objects = children(parse, index, "pobj", "pcomp") or children(parse, index, "nmod", "obl")
        if not objects or not (token.dep in ("prep", "agent") or token.pos in ("ADP", "SCONJ")):
            continue
        new = objects[0]
        clause = parse[new].pos == "VERB" and parse[new].dep == "pcomp"
        promote(parse, new, index, "mark" if clause else "case")
        move_children(parse, index, new)
        if parse[new].dep in ("prep", "agent", "dative", "prt"):
            nominal = parse[parse[new].head].pos in ("NOUN", "PROPN", "PRON", "NUM", "DET")
            labels = ("acl", "advcl") if clause else ("nmod", "obl")
            parse[new].dep = labels[not nominal]


def _lower_copulas(parse: Parse) -> None:
    for index, token in enumerate(parse):
        if token.lemma != "be":
            continue
        if children(parse, index, "expl"):  # in "there is a dog", the dog is the subject
            for child in children(parse, index, "attr"):
                parse[child].dep = "nsubj"
        elif found := children(parse, index, "acomp", "attr") or [
            child for child in children(parse, index, "obl") if child > index
        ]:
            promote(parse, found[0], index, "cop")
            move_children(parse, index, found[0])


def _flatten_lists(parse: Parse) -> None:
    """Attach every conjunct to the first conjunct, and "and" to the conjunct that follows it."""
    for index, token in enumerate(parse):
        if token.dep == "cc" and token.head != ROOT:
            later = [child for child in children(parse, token.head, "conj") if child > index]
            token.head = later[0] if later else token.head
    for token in parse:
        while token.dep == "conj" and parse[token.head].dep == "conj":
            token.head = parse[token.head].head
