"""Writing captions and pictures as other tools do."""

import csv
import io
import json
import tarfile
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from PIL import Image


def table(rows, **options):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **options}).writerows(rows)
    return out.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def picture_bytes(seed, side=96):
    blobs = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    out = io.BytesIO()
    Image.fromarray(blobs).resize((side, side)).save(out, "png")
    return out.getvalue()


def write(path, content):
    """Text or bytes as they are; else by the path's ending, and a mapping of files with none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(content), path)
    elif path.suffix == ".arrow":  # a stream, as `datasets` writes it
        rows = pa.Table.from_pylist(content)
        with pa.ipc.new_stream(str(path), rows.schema) as stream:
            stream.write_table(rows)
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            for name, rows in (content if isinstance(content, dict) else {"A": content}).items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
    elif path.suffix in (".tar", ".tgz"):
        with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as archive:
            for name, data in content.items():
                data, member = (
                    data if isinstance(data, bytes) else data.encode(),
                    tarfile.TarInfo(name),
                )
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    elif path.suffix:
        writers = {".csv": table, ".tsv": partial(table, delimiter="\t"), ".json": json.dumps}
        text = writers.get(path.suffix, json_lines)(content)
        path.write_bytes(text.encode())
    else:
        for name, inner in content.items():
            write(path / name, inner)
    return path
