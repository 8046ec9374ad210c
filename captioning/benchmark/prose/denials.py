"""What a sentence denies, or only supposes."""

from captioning.benchmark.prose.wording import PRESENT, SHOWING
from captioning.language.tree import ROOT, Parse, children


def _words(parse: Parse, head: int, *deps: str) -> set[str]:
    return {parse[child].text for child in children(parse, head, *deps)}


def _has_not(parse: Parse, index: int) -> bool:
    for child in children(parse, index):
        text = parse[child].text
        before, after = (
            parse[i].text if 0 <= i < len(parse) else "" for i in (child - 1, child + 1)
        )
        if text in ("not", "never") and after not in ("only", "just", "far"):
            # In "black, not brown" a parser may hang it on the first.
            if child < index or parse[index].pos in ("AUX", "VERB") or before == "is":
                return True
        elif (before, text) == ("no", "longer"):
            return True
    return False


def _is_excepted(parse: Parse, index: int) -> bool:
    """ "Not a black dog", "rather than sitting", "instead of a black dog"."""
    start = index
    while start and parse[start - 1].head >= start and parse[start - 1].dep in ("amod", "det"):
        start -= 1
    before = " ".join(token.text for token in parse[max(start - 2, 0) : start])
    return before.endswith(("rather than", "instead of")) or before.split()[-1:] == ["not"]


def denied(parse: Parse, index: int) -> bool:
    """Of a word that describes: it does not hold. Of a noun: there is no such thing."""
    token, head = parse[index], parse[index].head
    marks = _words(parse, index, "det", "cc:preconj", "cc", "case", "mark")
    if token.text in ("none", "neither") or marks & {"no", "neither", "nor", "without"}:
        return True
    if marks & {"if", "whether", "unless"} or _has_not(parse, index) or _is_excepted(parse, index):
        return True
    if head == ROOT:
        return False
    if token.dep == "amod":  # but for "black, not brown", where a parser may take it for one
        return denied(parse, head) and all(other.text != "not" for other in parse[index:head])
    if token.dep == "conj":
        joined = {w for c in children(parse, head, "conj") for w in _words(parse, c, "cc")}
        own = children(parse, index, "nsubj", "nsubj:pass", "aux", "cop")
        return "or" in joined and not own and denied(parse, head)
    if token.dep == "xcomp" or (token.dep == "nmod" and "of" in marks):
        return denied(parse, head)
    if token.dep in ("obj", "nsubj", "nsubj:pass") and token.pos != "PRON":
        verbs = SHOWING if token.dep == "obj" else PRESENT
        if parse[head].lemma in verbs and not (token.dep == "obj" and "the" in marks):
            return denied(parse, head) != (parse[head].lemma == "absent")
    return token.dep == "ccomp" and denied(parse, head)
