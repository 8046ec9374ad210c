"""A data set reader of your own: captions in an SQLite file beside the pictures.

prepare: {dataset: examples.sqlite_reader:SqliteReader, path: /path/to/data}
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import captioning


class SqliteReader(captioning.Reader):
    def read(self, folder: Path) -> Iterator[captioning.Item]:
        path = folder.absolute() / "captions.sqlite"
        query = "select picture, caption, part from captions order by rowid"
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
                for picture, caption, part in database.execute(query):
                    yield captioning.Item(picture, [caption], part)
        except sqlite3.Error as error:
            raise captioning.CaptioningError(f"cannot read {path}: {error}") from None
