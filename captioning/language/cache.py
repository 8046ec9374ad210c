"""Parses kept in the user's cache folder, under a name that says which code and model made them."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from tqdm import tqdm

from captioning.base.downloads import cache_folder
from captioning.base.errors import CaptioningError
from captioning.base.files import digest, file_digest
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.tree import Parse, Token


def _version(package: str) -> str | None:
    try:
        return version(package)
    except (PackageNotFoundError, ValueError):
        return None


class CachedParser:
    """Loads the parser only if some caption is new."""

    def __init__(self, config: ParseConfig) -> None:
        self.config = config

    @cached_property
    def parser(self) -> Parser:
        return Parser(self.config)

    @cached_property
    def path(self) -> Path:
        backend, model = self.config.backend, self.config.model_name
        code = sorted(map(file_digest, Path(__file__).parent.glob("*.py")))
        files = [(str(f), f.stat().st_mtime_ns) for f in sorted(Path(model).absolute().rglob("*"))]
        versions = [_version(package) for package in (backend, model, "lemminflect")]
        return cache_folder("parses") / f"{digest([backend, model, versions, files, code])}.sqlite"

    def __call__(self, texts: Iterable[str]) -> dict[str, Parse]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as store:
                return self._fill(store, list(dict.fromkeys(texts)))
        except sqlite3.Error as error:
            raise CaptioningError(
                f"cannot use the cache {self.path} ({error}): delete it"
            ) from None

    def _fill(self, store: sqlite3.Connection, texts: list[str]) -> dict[str, Parse]:
        store.execute("create table if not exists parses (text primary key, tokens)")
        found = {}
        for text in texts:
            for (tokens,) in store.execute(
                "select tokens from parses where text = ?", [digest(text)]
            ):
                found[text] = [Token(*token) for token in json.loads(tokens)]
        if new := [text for text in texts if text not in found]:
            parses = tqdm(self.parser(new), "parse", len(new), unit="caption", delay=5, leave=False)
            found.update(zip(new, parses, strict=True))
            rows = (
                (
                    digest(text),
                    json.dumps([[getattr(t, k) for k in Token.__slots__] for t in found[text]]),
                )
                for text in new
            )
            with store:
                store.executemany("insert or replace into parses values (?, ?)", rows)
        return found
