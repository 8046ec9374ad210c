"""Which source files a file imports, read from the source without running it."""

import ast
import re
import site
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from captioning.base.errors import require

# A file that no result depends on says so in a line that begins like this. Its imports are not followed.
PLUMBING = "\n# Plumbing:"


@lru_cache(1024)
def _imports(source: bytes, package: tuple[str, ...]) -> frozenset[str]:
    names: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            module = [*above, *filter(None, [node.module])]
            names.update(".".join([*module, alias.name]) for alias in node.names)
        elif isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
    return frozenset(names)


def imported(file: Path, root: Path) -> frozenset[str]:
    """Dotted names, those inside functions too. The last part may be a module's attribute."""
    if file.suffix != ".py":
        return frozenset()
    return _imports(file.read_bytes(), file.parent.relative_to(root).parts)


def _files_of(name: str, root: Path) -> Iterator[Path]:
    """Importing a name runs each package above it too."""
    for part in name.split("."):
        root /= part
        yield from filter(Path.is_file, (root.with_name(f"{part}.py"), root / "__init__.py"))
        if not root.is_dir():
            return


def reach(module: str, root: Path, within: str = "", without: str = "") -> list[Path]:
    """The module's file, all that it imports from `root`, and the YAML or JSON files that they name.

    `within` and `without` are a top-level package to keep to, and one to keep out of.
    """
    found: set[Path] = set()
    waiting, seen = [module], {module}
    while waiting:
        top = (name := waiting.pop()).partition(".")[0]
        if top == without or (within and top != within):
            continue
        for file in set(_files_of(name, root)) - found:
            source = file.read_text(encoding="utf-8", errors="replace")
            if top in ("captioning", "stages") and PLUMBING in source:
                continue
            beside = (d for d in file.parent.iterdir() if d.suffix in (".yaml", ".yml", ".json"))
            named = (d for d in beside if re.search(rf"[\"'/]{re.escape(d.name)}[\"']", source))
            found |= {file, *named}
            new = imported(file, root) - seen
            waiting += new
            seen |= new
    return sorted(found)


def outside_sources(name: str) -> tuple[Path, list[Path]]:
    """For `module:Class`: the folder that it is imported from, and its own files there."""
    module = name.partition(":")[0]
    file = Path(import_module(module).__file__ or "").absolute()
    require(file.suffix == ".py", f"{name} must be in a Python source file")
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    return root, reach(module, root, module.partition(".")[0] * installed, "captioning")
