"""A cache of parses in the user's cache folder, keyed by the parser's code and model."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from itertools import batched
from pathlib import Path

from tqdm import tqdm

from captioning.base.downloads import cache_or_scratch
from captioning.base.errors import CaptioningError
from captioning.base.files import digest, file_digest
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.tree import Parse, Token

SAVED_EVERY = 2048  # captions per write, so that an interrupted run keeps its work


def installed_version(package: str) -> str | None:
    try:
        return version(package)
    except (PackageNotFoundError, ValueError):
        return None


class CachedParser:
    """A parser that is loaded only if some caption is missing from the cache."""

    def __init__(self, config: ParseConfig) -> None:
        self.config = config

    @cached_property
    def parser(self) -> Parser:
        return Parser(self.config)

    @cached_property
    def path(self) -> Path:
        backend, model = self.config.part.package, self.config.part.weights
        code = sorted(map(file_digest, Path(__file__).parent.rglob("*.py")))
        files = [(str(f), f.stat().st_mtime_ns) for f in sorted(Path(model).absolute().rglob("*"))]
        versions = [installed_version(package) for package in (backend, model, "lemminflect")]
        return (
            cache_or_scratch("parses") / f"{digest([backend, model, versions, files, code])}.sqlite"
        )

    def __call__(self, texts: Iterable[str]) -> dict[str, Parse]:
        return dict(self.each(texts))

    def each(self, texts: Iterable[str]) -> Iterator[tuple[str, Parse]]:
        """Yield each distinct text with its parse, in no fixed order, keeping few parses in memory."""
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as store:
                yield from self._fill(store, dict.fromkeys(texts))
        except sqlite3.Error as error:
            raise CaptioningError(
                f"cannot use the cache {self.path} ({error}): delete it"
            ) from None

    def _fill(self, store: sqlite3.Connection, texts: Iterable[str]) -> Iterator[tuple[str, Parse]]:
        store.execute("create table if not exists parses (text primary key, tokens)")
        new = []
        for text in texts:
            query = "select tokens from parses where text = ?"
            if stored := store.execute(query, [digest(text)]).fetchall():
                yield text, [Token(*token) for token in json.loads(stored[0][0])]
            else:
                new.append(text)
        if not new:
            return
        parses = tqdm(self.parser(new), "parse", len(new), unit="caption", delay=5, leave=False)
        for batch in batched(zip(new, parses, strict=True), SAVED_EVERY):
            rows = (
                (
                    digest(text),
                    json.dumps([[getattr(t, k) for k in Token.__slots__] for t in parse]),
                )
                for text, parse in batch
            )
            with store:
                store.executemany("insert or replace into parses values (?, ?)", rows)
            yield from batch
