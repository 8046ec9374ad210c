"""Find the source files that a module depends on, by parsing it without running it."""

import ast
import site
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from captioning.base.errors import require
from captioning.base.files import digest, file_digest


class SourceNames(NamedTuple):
    imports: frozenset[str]  # dotted names; the last part may be an attribute of a module
    strings: frozenset[str]  # string literals, any of which may be a file name


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield all descendants of `node`, except for `if TYPE_CHECKING` blocks."""
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and getattr(child.test, "id", "") == "TYPE_CHECKING"):
            yield child
            yield from _nodes(child)


@lru_cache(1024)
def _parse(source: bytes, package: tuple[str, ...]) -> SourceNames:
    imports: set[str] = set()
    strings = set()
    for node in _nodes(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            module = [*above, *filter(None, [node.module])]
            imports.update(".".join([*module, alias.name]) for alias in node.names)
        elif isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
    return SourceNames(frozenset(imports), frozenset(strings))


def read_source(file: Path, root: Path) -> SourceNames:
    if file.suffix != ".py":
        return SourceNames(frozenset(), frozenset())
    return _parse(file.read_bytes(), file.parent.relative_to(root).parts)


def _syntax(node: object) -> object:
    """A syntax tree as plain values, without docstrings.

    Unlike `ast.dump`, this leaves out empty fields, so each version of Python gives the same result.
    """
    if isinstance(node, list):
        return [_syntax(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = ((name, value) for name, value in ast.iter_fields(node) if value not in (None, []))
    return [type(node).__name__, {name: part for name, v in fields if (part := _syntax(v))}]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@lru_cache(1024)
def _syntax_digest(source: bytes) -> str:
    return digest(_syntax(ast.parse(source)))


def code_digest(file: Path) -> str:
    """A digest that ignores a Python file's comments, docstrings and layout. Other files count whole."""
    return _syntax_digest(file.read_bytes()) if file.suffix == ".py" else file_digest(file)


def _files_of(name: str, root: Path) -> Iterator[Path]:
    """Yield the file of the module or package `name`, if there is one."""
    stem = f"{root}/{name.replace('.', '/')}"
    yield from filter(Path.is_file, (Path(f"{stem}.py"), Path(f"{stem}/__init__.py")))


@lru_cache(4096)
def _scan(file: Path, root: Path, *stamp: int) -> tuple[frozenset[str], list[Path]]:
    """Return the names that a file imports, and the data files beside it that its strings name.

    `stamp` is only part of the cache key, so that an edited file is read again.
    """
    source = read_source(file, root)
    names = {text.rpartition("/")[2] for text in source.strings}
    # These files are copied into exports, so hidden files such as .env are left out.
    beside = (path for path in file.parent.glob("[!.]*") if path.name in names)
    return source.imports, [path for path in beside if path.is_file() and path.suffix != ".py"]


def reach(modules: Iterable[str], root: Path, within: str = "", without: str = "") -> list[Path]:
    """List the modules' files, the files under `root` that they import, and the data files they name.

    Imports are followed recursively. If `within` is given, only that top-level package is followed.
    The top-level package `without` is never followed.
    """
    found: set[Path] = set()
    seen = set(modules)
    waiting = list(seen)
    while waiting:
        top = (name := waiting.pop()).partition(".")[0]
        if top == without or (within and top != within):
            continue
        needed = {name.rpartition(".")[0] or name}  # importing a module runs its package too
        for file in _files_of(name, root):
            stat = file.stat()
            stamp = stat.st_mtime_ns, stat.st_size, file.parent.stat().st_mtime_ns
            imports, named = _scan(file, root, *stamp)
            found |= {file, *named}
            needed |= imports
        waiting += needed - seen
        seen |= needed
    return sorted(found)


def plugin_sources(name: str) -> tuple[Path, list[Path]]:
    """For the plug-in `module:Class`, return the folder that it is imported from and its files."""
    module = name.partition(":")[0]
    top = module.partition(".")[0]
    spec = find_spec(top)  # looking up only the top level runs none of the plug-in's code
    places = [*(spec.submodule_search_locations or [str(spec.origin)])] if spec else []
    require(places, f"{name}: there is no {module.replace('.', '/')}.py here, nor such a package")
    root = Path(places[0]).absolute().parent
    installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    files = reach([module], root, within=top if installed else "", without="captioning")
    require(files, f"{name} must be in a Python source file")
    return root, files
