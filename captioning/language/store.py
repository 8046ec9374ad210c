"""Stored parses: `trees.parquet` has trees and scene graphs, `words.parquet` what models read."""

from collections.abc import Iterable
from dataclasses import fields
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from captioning.artifacts import read_table, write_table
from captioning.data.dataset import Captions
from captioning.language.concepts import Concept, Pair, Target
from captioning.language.parsers import Parser
from captioning.language.scene_graph import scene_graph
from captioning.language.tokens import words
from captioning.language.tree import Parse, Token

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


def write_parses(folder: Path, captions: Captions, parser: Parser) -> None:
    texts = captions.texts
    parses = tqdm(parser(texts), "parse", len(texts), unit="caption", mininterval=2)
    trees, said = [], []
    for chunk in batched(zip(texts, parses, strict=True), 10_000):
        rows = [_row(text, parse) for text, parse in chunk]
        trees.append(pa.Table.from_pylist(rows, TREES))
        said.append(pa.Table.from_pylist(rows, WORDS))
    write_table(folder / "trees.parquet", pa.concat_tables(trees), "trees", parser.made_by)
    table = pa.concat_tables(said).append_column("image", pa.array(captions.images))
    write_table(folder / "words.parquet", table, "words", parser.made_by)


class Trees:
    def __init__(self, folder: Path) -> None:
        self.table, self.made_by = read_table(folder / "trees.parquet", "trees")

    def parses(self, rows: Iterable[int]) -> list[Parse]:
        table = self.table.select(FIELDS).take(pa.array(rows, pa.int64()))
        columns = [column.to_pylist() for column in table.columns]
        return [list(map(Token, *row)) for row in zip(*columns, strict=True)]

    def _mentioning(self, concept: Concept) -> set[int]:
        texts = self.table["text"].combine_chunks()
        found = pc.is_in(pc.list_flatten(texts), pa.array(sorted(concept.forms), pa.string()))
        return set(pc.list_parent_indices(texts).filter(found).to_pylist())

    def saying(self, target: Target) -> list[int]:
        """The rows of the captions that say the pair or the concept."""
        parts = (target.noun, target.other) if isinstance(target, Pair) else (target,)
        rows = sorted(set.intersection(*map(self._mentioning, parts)))
        return [
            row for row, parse in zip(rows, self.parses(rows), strict=True) if target.is_in(parse)
        ]
