"""A caption's dependency tree, labelled as in Universal Dependencies."""

from dataclasses import dataclass

ROOT = -1
NOUNS = ("NOUN", "PROPN")


@dataclass(slots=True)
class Token:
    text: str
    lemma: str
    pos: str
    head: int  # a token's index, or ROOT
    dep: str
    word: int  # the index in `tokens.words(caption)`, or -1 for punctuation


type Parse = list[Token]


def children(parse: Parse, head: int, *deps: str) -> list[int]:
    return [i for i, t in enumerate(parse) if t.head == head and (not deps or t.dep in deps)]


def ancestors(parse: Parse, index: int) -> list[int]:
    found = []
    while (index := parse[index].head) != ROOT:
        found.append(index)
    return found


def promote(parse: Parse, child: int, old: int, dep: str) -> None:
    """Move `child` to the position of its ancestor `old`, and attach `old` to it with the label `dep`."""
    parse[child].head, parse[child].dep = parse[old].head, parse[old].dep
    parse[old].head, parse[old].dep = child, dep


def attach(parse: Parse, child: int, head: int, dep: str) -> None:
    """Attach `child` to `head`. If `head` is below `child`, first move it up to avoid a cycle."""
    if child in ancestors(parse, head):
        promote(parse, head, child, dep)
    parse[child].head, parse[child].dep = head, dep


def move_children(parse: Parse, old: int, new: int, *deps: str) -> None:
    for child in children(parse, old, *deps):
        if child != new and child not in ancestors(parse, new):
            parse[child].head = new
