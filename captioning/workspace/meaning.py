"""A digest of what source files do, which their comments, messages, layout and place do not alter."""

import ast
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from captioning.base.files import digest
from captioning.base.textfiles import read_yaml

SPEAKERS = ("log.debug", "log.info", "log.warning", "log.error", "print", "tqdm.write")
MESSAGES = ("advice", "message")  # variables that only ever reach an error or a warning


class _Unworded(ast.NodeTransformer):
    def __init__(self) -> None:
        self.imports: set[str] = set()  # a set, since moving a file reorders them
        self.taken: set[tuple[str, str]] = (
            set()
        )  # from the library: a file's name, and a name in it

    def _imported(self, node: ast.Import | ast.ImportFrom) -> None:
        module = getattr(node, "module", None)
        for alias in node.names:
            name = ".".join(filter(None, [module, alias.name]))
            own = name.startswith(("captioning.", "stages.")) or (
                isinstance(node, ast.ImportFrom) and node.level
            )
            if own and module:
                self.taken.add((module.rpartition(".")[2], alias.name))
            self.imports.add(f"{name.rpartition('.')[2] if own else name} as {alias.asname}")

    visit_Import = visit_ImportFrom = _imported

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        value = node.value
        speaks = isinstance(value, ast.Call) and ast.unparse(value.func) in SPEAKERS
        return None if speaks or isinstance(value, ast.Constant) else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        worded = isinstance(node.value, ast.Constant | ast.JoinedStr | ast.BinOp)
        if worded and ast.unparse(node.targets[0]).lower() in MESSAGES:
            return None
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.msg = None
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name in ("require", "tqdm"):  # the condition, or the items
            node.args, node.keywords = node.args[:1], []
        elif name.endswith("Error") or name == "NotCaptions":
            node.args = []
        return self.generic_visit(node)


def _plain(node: object) -> object:
    """Not `ast.dump`, whose text differs between versions of Python."""
    if isinstance(node, ast.AST):
        fields = {k: _plain(v) for k, v in ast.iter_fields(node) if v is not None and v != []}
        return [type(node).__name__, fields]
    return [_plain(each) for each in node] if isinstance(node, list) else repr(node)


class _Source(NamedTuple):
    digest: str | None  # None for a file with nothing but words
    defined: set[str]
    taken: set[tuple[str, str]]


@lru_cache(1024)
def _read(source: bytes) -> _Source:
    unworded = _Unworded()
    tree = unworded.visit(ast.parse(source))
    targets = (getattr(node, "targets", [getattr(node, "target", None)]) for node in tree.body)
    defined = {ast.unparse(target) for each in targets for target in each if target}
    defined |= {n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    found = (
        digest([_plain(tree), sorted(unworded.imports)]) if tree.body or unworded.imports else None
    )
    return _Source(found, defined, unworded.taken)


def meaning(files: Collection[Path]) -> str:
    sources = [_read(file.read_bytes()) for file in files if file.suffix == ".py"]
    times = Counter(name for source in sources for name in source.defined)
    # Where an import comes from matters only if two of the files have that name.
    code = [
        digest([source.digest, sorted(each for each in source.taken if times[each[1]] > 1)])
        for source in sources
        if source.digest
    ]
    data = [digest(repr(read_yaml(file))) for file in files if file.suffix != ".py"]
    return digest(sorted(code + data))
