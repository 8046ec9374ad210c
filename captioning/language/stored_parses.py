"""The files of the `parse` stage.

`trees.parquet` holds dependency trees and scene graphs. `words.parquet` holds the words and
entities that models train on.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from captioning.base.files import file_digest
from captioning.language.parsers import Parser
from captioning.language.scene_graph import scene_graph
from captioning.language.tokens import words
from captioning.language.tree import Parse, Token
from captioning.store.artifacts import read_table, write_table
from captioning.store.leftovers import keep_until_recorded
from captioning.store.shards import Job, make_shards, read_rows

SHARD_BATCHES = 8
FIELDS = [field.name for field in fields(Token)]
_TEXTS, _NUMBERS = pa.list_(pa.string()), pa.list_(pa.int32())
TREES = pa.schema(
    {name: _NUMBERS if name in ("head", "word") else _TEXTS for name in FIELDS}
    | {"graph": pa.list_(_TEXTS)}
)
WORDS = pa.schema({"words": _TEXTS, "is_entity": pa.list_(pa.bool_()), "entities": _TEXTS})


def _row(text: str, parse: Parse) -> dict[str, Any]:
    graph, said = scene_graph(parse), words(text)
    marked = {parse[index].word for index in graph.entities}
    return {name: [getattr(token, name) for token in parse] for name in FIELDS} | {
        "graph": graph.facts,
        "words": said,
        "is_entity": [index in marked for index in range(len(said))],
        "entities": sorted({parse[index].lemma for index in graph.entities}),
    }


def _parse(parser: Parser, texts: Sequence[str]) -> Iterator[list[dict[str, Any]]]:
    for text, parse in zip(texts, parser(texts), strict=True):
        yield [_row(text, parse)]


def _table(rows: list[dict[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(rows, pa.unify_schemas([TREES, WORDS]))


def write_parses(
    folder: Path,
    texts: Sequence[str],
    images: NDArray[np.int64],
    parser: Parser,
    resume: Path | None = None,
    depends_on: Sequence[Path] = (),
) -> None:
    """Parse the texts and write both files to `folder`.

    Finished shards are kept in `resume`. They are reused if the parser, the texts and the files in
    `depends_on` are unchanged.
    """
    size = parser.config.batch_size
    job = Job(
        name="parse",
        unit="caption",
        recipe=[parser.made_by, size, sorted(map(file_digest, depends_on))],
        load=partial(Parser, parser.config, parser.device),
        compute=_parse,
        table=_table,
    )
    with nullcontext(resume) if resume else TemporaryDirectory() as kept:
        rows = read_rows(make_shards(job, texts, texts, size * SHARD_BATCHES, Path(kept), parser))
        write_table(folder / "trees.parquet", rows.select(TREES.names), "trees", parser.made_by)
        table = rows.select(WORDS.names).append_column("image", pa.array(images))
        write_table(folder / "words.parquet", table, "words", parser.made_by)
        keep_until_recorded(Path(kept))


@dataclass(frozen=True)
class Tag:
    """A word's most frequent lemma and part of speech, and the word's count."""

    lemma: str
    pos: str
    count: int


class Trees:
    def __init__(self, folder: Path) -> None:
        self.table, self.made_by = read_table(folder / "trees.parquet", "trees")

    def parses(self, rows: Iterable[int]) -> list[Parse]:
        table = self.table.select(FIELDS).take(pa.array(rows, pa.int64()))
        columns = [column.to_pylist() for column in table.columns]
        return [list(map(Token, *row)) for row in zip(*columns, strict=True)]

    def tags(self, rows: Iterable[int]) -> dict[str, Tag]:
        """Return the `Tag` of every word in these captions."""
        names = ["text", "lemma", "pos"]
        taken = self.table.select(names).take(pa.array(rows, pa.int64()))
        tokens = pa.table({name: taken[name].combine_chunks().flatten() for name in names})
        readings = tokens.group_by(names).aggregate([([], "count_all")]).to_pylist()
        counts, usual = Counter[str](), {}
        for each in sorted(readings, key=lambda each: [each[key] for key in ("count_all", *names)]):
            counts[each["text"]] += each["count_all"]
            usual[each["text"]] = each["lemma"], each["pos"]
        return {word: Tag(*usual[word], counts[word]) for word in sorted(usual)}
