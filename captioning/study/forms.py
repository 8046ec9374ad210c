"""What raters see: one self-contained page, or a Mechanical Turk batch. Neither names a system."""

import base64
import csv
import html
import io
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from captioning.base.files import atomic, write_text
from captioning.base.images import load_image
from captioning.base.pages import fill_page, script_json
from captioning.study.design import Study

SIDE = 448
TEMPLATES = Path(__file__).parent


def thumbnails(study: Study, paths: Mapping[str, Path]) -> dict[str, bytes]:
    found = {}
    for name, item in tqdm(study.items.items(), "pictures", unit="image", delay=2):
        picture, file = load_image(paths[item.image]), io.BytesIO()
        picture.thumbnail((SIDE, SIDE))
        picture.save(file, "JPEG", quality=80)
        found[name] = file.getvalue()
    return found


def write_page(study: Study, pictures: Mapping[str, bytes], path: Path) -> None:
    items = [
        {
            "name": name,
            "captions": item.captions,
            "picture": base64.b64encode(pictures[name]).decode(),
        }
        for name, item in study.items.items()
    ]
    write_text(path, fill_page(TEMPLATES / "page.html", items=script_json(items)))


def _cell(text: str) -> str:
    """Mechanical Turk pastes a cell into HTML as it is, and a spreadsheet would run a formula."""
    escaped = html.escape(text).encode("ascii", "xmlcharrefreplace").decode()
    return escaped.translate({ord(mark): f"&#{ord(mark)};" for mark in "=+-@$"})


def write_batch(study: Study, pictures: Mapping[str, bytes], address: str, folder: Path) -> None:
    """`address` is where the user will put `pictures/` on the web."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["item", "image_url", "caption_1", "caption_2"])
    for name, item in study.items.items():
        with atomic(folder / f"pictures/{name}.jpg") as scratch:
            scratch.write_bytes(pictures[name])
        url = html.escape(f"{address.rstrip('/')}/{name}.jpg")
        writer.writerow([name, url, *map(_cell, item.captions)])
    write_text(folder / "batch.csv", table.getvalue())
    write_text(folder / "layout.html", (TEMPLATES / "layout.html").read_text(encoding="utf-8"))
