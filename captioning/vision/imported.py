"""Region features made elsewhere: bottom-up TSV files, or one NumPy file for each image."""

import base64
import json
import logging
import shutil
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tqdm import tqdm

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import digest, write_text
from captioning.base.images import picture_size
from captioning.base.names import bare
from captioning.base.textfiles import read_json
from captioning.store.features import Regions, shard_name, write_shard
from captioning.store.leftovers import keep_until_recorded

log = logging.getLogger(__name__)

MAX_ROW_BYTES = 2**26
BUFFER = 2**20
MAX_VALUES = 2**24  # for one image
# By the number of columns, where width, height and the count of boxes are. Boxes and features end
# both layouts: that of Anderson et al. (2018), and LXMERT's, which has the height first.
LAYOUTS = {6: (1, 2, 3), 10: (2, 1, 7)}
ARRAYS = (".npz", ".npy")

type Size = tuple[float, float]


@dataclass(frozen=True)
class ImportedConfig:
    path: str = "data/features"  # a TSV file, or a folder of TSV, .npz or .npy files
    boxes: str | None = None  # for arrays: a folder of .npy files, with corners in pixels
    index: str | None = None  # for arrays: a JSON file that gives each image's id, name and size


def _shares(boxes: NDArray[Any], size: Size) -> NDArray[np.floating]:
    shares: NDArray[np.floating] = (boxes / np.array([*size, *size])).clip(0, 1)
    return shares


@dataclass(frozen=True)
class _Row:
    path: Path
    line: int
    offset: int
    size: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"

    def cells(self) -> list[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return _cells(file.read(self.size))

    def read(self) -> Regions:
        cells = self.cells()
        try:
            width, height, count = (float(cells[column]) for column in LAYOUTS[len(cells)])
            boxes, features = (
                # Python 3 ports of the extractor write b'...' around each field.
                np.frombuffer(base64.b64decode(_unwrapped(cell), validate=True), "<f4")
                for cell in cells[-2:]
            )
        except ValueError as error:
            raise CaptioningError(f"{self}: the row is cut or damaged ({error})") from None
        require(min(width, height, count) >= 1, f"{self}: its size and count must be 1 or more")
        require(
            len(boxes) == 4 * count and len(features) and len(features) % count == 0,
            f"{self}: the row is cut or damaged: it has {len(boxes)} corners and "
            f"{len(features)} values for {count:g} boxes",
        )
        shares = _shares(boxes.reshape(-1, 4), (width, height))
        return Regions(features.reshape(len(shares), -1), shares, np.full(len(shares), -1))


def _cells(line: bytes) -> list[bytes]:
    # Not `split`, which goes through a row's 400 kB a byte at a time.
    line, cells, start = line.removeprefix(b"\xef\xbb\xbf").strip(), [], 0
    while (tab := line.find(b"\t", start)) >= 0:
        cells.append(line[start:tab])
        start = tab + 1
    return [cell.strip(b' "') for cell in (*cells, line[start:])]


def _unwrapped(cell: bytes) -> bytes:
    return cell[2:-1] if cell.startswith(b"b'") and cell.endswith(b"'") else cell


def _scan(paths: Sequence[Path]) -> dict[str, _Row]:
    """Where each image's row is. Only one row is in memory at a time."""
    rows: dict[str, _Row] = {}
    repeats = []
    total = sum(path.stat().st_size for path in paths)
    with tqdm(total=total, desc="index", unit="B", unit_scale=True, delay=2) as progress:
        for path in paths:
            with path.open("rb", BUFFER) as file:
                number = 0
                while line := file.readline(MAX_ROW_BYTES):
                    number += 1
                    progress.update(len(line))
                    cells = _cells(line)
                    last = cells[-1][:9].lower()
                    if cells == [b""] or last == b"features":  # blank, or a header
                        continue
                    row = _Row(path, number, file.tell() - len(line), len(line))
                    require(len(line) < MAX_ROW_BYTES, f"{row}: longer than the limit of 64 MiB")
                    require(
                        len(cells) in LAYOUTS,
                        f"{row}: expected 6 or 10 columns between tabs, not {len(cells)}",
                    )
                    name = cells[0].decode(errors="replace")
                    first = rows.setdefault(bare(name), row)
                    if first is not row:
                        require(
                            first.cells() == cells,
                            f"{row}: image {name} has other features at {first}: keep one row",
                        )
                        repeats.append(row)
    if repeats:
        log.warning("left out repeated rows (%d): %s", len(repeats), some(repeats))
    return rows


def _index_rows(paths: Sequence[Path], kept: Path) -> dict[str, _Row]:
    """Kept in a file, since making it reads every byte."""
    if not kept.exists():
        found = _scan(paths).items()
        places = {
            key: [paths.index(row.path), row.line, row.offset, row.size] for key, row in found
        }
        write_text(kept, json.dumps(places))
    return {key: _Row(paths[file], *place) for key, (file, *place) in read_json(kept).items()}


def _load_array(path: Path) -> NDArray[Any]:
    try:
        found = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(found, np.lib.npyio.NpzFile):
            with found as archive:
                # ImageCaptioning.pytorch's name is feat, but z in its files for COCO's test set.
                keys = [key for key in ("feat", "z", "features") if key in archive] or archive.files
                require(len(keys) == 1, f"expected one array, or one named feat, not {some(keys)}")
                assert archive.zip is not None
                size = max(member.file_size for member in archive.zip.infolist())
                require(size <= 8 * MAX_VALUES, f"the limit is {MAX_VALUES:,} values")
                found = archive[keys[0]]
        require(isinstance(found, np.ndarray) and found.dtype.kind in "fiu", "expected numbers")
        require(0 < found.size <= MAX_VALUES, f"expected 1 to {MAX_VALUES:,} values")
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        # NumPy takes any other file for a pickle, and advises loading it unsafely.
        cause = "it is no plain array, and pickles are refused" if "pickle" in str(error) else error
        raise CaptioningError(f"cannot read {path}: {cause}") from None
    return np.array(found)


@dataclass(frozen=True)
class _Arrays:
    features: Path
    boxes: Path | None
    size: Size | Path  # or the picture that has it

    def __str__(self) -> str:
        return str(self.features)

    def read(self) -> Regions:
        values = _load_array(self.features)
        require(1 <= values.ndim <= 3, f"{self}: expected 1 to 3 axes, not {values.shape}")
        features = values.reshape(-1, values.shape[-1])
        if self.boxes is not None:
            boxes = _load_array(self.boxes)
            require(
                boxes.shape == (len(features), 4),
                f"{self.boxes}: expected {len(features)} boxes of 4 corners, not {boxes.shape}",
            )
            require(
                not isinstance(self.size, Path) or self.size.is_file(),
                f"{self.boxes} is in pixels, and the image's size is unknown: give the pictures, "
                "or a regions.imported.index with width and height, or leave out the boxes",
            )
            size = picture_size(self.size) if isinstance(self.size, Path) else self.size
            shares = _shares(boxes, size)
        elif values.ndim == 3:  # a feature map: rows, columns, values
            cells = [(x, y, x + 1, y + 1) for y, x in np.ndindex(values.shape[:2])]
            shares = _shares(np.array(cells), (values.shape[1], values.shape[0]))
        else:
            shares = np.tile([0.0, 0, 1, 1], (len(features), 1))
        return Regions(features, shares, np.full(len(features), -1))


def _files(path: Path) -> list[Path]:
    require(path.exists(), f"there are no features at {path}: set regions.imported")
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if file.is_file() and not file.name.startswith(".")]


def _by_name(files: Sequence[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for file in files:
        if file.suffix.lower() in ARRAYS:
            first = named.setdefault(bare(file.stem), file)
            require(first == file, f"{first} and {file} are for the same image: name one folder")
    return named


def _read_index(path: Path) -> dict[str, tuple[str, Size | None]]:
    """By picture, the id that its arrays are named by, and its size."""
    document, found = read_json(path), {}
    try:
        for entry in document["images"]:
            name = next(entry[k] for k in ("file_path", "filename", "file_name") if k in entry)
            key = next(entry[k] for k in ("id", "cocoid", "imgid") if k in entry)
            size = (float(entry["width"]), float(entry["height"])) if "width" in entry else None
            found[bare(name)] = bare(str(key)), size
    except (KeyError, TypeError, ValueError, StopIteration):
        raise CaptioningError(
            f"{path}, image {len(found) + 1}: expected `images`, each with an id and a file name"
        ) from None
    return found


def _sources(
    config: ImportedConfig, ids: Sequence[str], pictures: Sequence[Path], work: Path
) -> list[_Row | _Arrays]:
    path = Path(config.path)
    files = _files(path)
    arrays = _by_name(files)
    tables = [file for file in files if ".tsv" in file.name.lower() or file == path]
    require(arrays or tables, f"{path} holds no .tsv, .npz or .npy file")
    rows = {} if arrays else _index_rows(tables, work / "rows.json")
    known: Mapping[str, object] = arrays or rows
    require(known, f"{path} is empty")
    boxes = _by_name(_files(Path(config.boxes))) if config.boxes else {}
    index = _read_index(Path(config.index)) if config.index else {}
    sources: list[_Row | _Arrays] = []
    missing = []
    taken: dict[str, str] = {}
    for image, picture in zip(ids, pictures, strict=True):
        listed, size = index.get(bare(picture.name), (None, None))
        names = [listed] if listed else [bare(image), bare(picture.name)]
        key = next((name for name in names if name in known), None)
        if key is None:
            missing.append(image)
            continue
        other = taken.setdefault(key, image)
        require(other == image, f"{path}: images {other} and {image} would both be its {key}")
        require(not config.boxes or key in boxes, f"{config.boxes} has no boxes for image {image}")
        sources.append(
            _Arrays(arrays[key], boxes.get(key), size or picture) if arrays else rows[key]
        )
    require(
        not missing,
        f"{path} has no features for {len(missing):,} of {len(ids):,} images: {some(missing)}. "
        f"Its own names are like {some(list(known)[:3])}; regions.imported.index can map them",
    )
    return sources


def _stored(source: _Row | _Arrays) -> Regions:
    regions = source.read()
    with np.errstate(over="ignore"):
        features = regions.features.astype(np.float16)
        ends = np.array([regions.features.min(), regions.features.max()]).astype(np.float16)
    require(
        np.isfinite(ends).all() and np.isfinite(regions.boxes).all(),
        f"{source}: some values are not finite, or too large for fp16",
    )
    return Regions(features, regions.boxes, regions.classes)


def _write_shards(
    sources: Sequence[_Row | _Arrays],
    folder: Path,
    size: int,
    geometry: Callable[[Regions], Regions] | None,
    made_by: Mapping[str, Any],
) -> list[Path]:
    """Those that the folder lacks, with one in memory at a time."""
    first = _stored(sources[0])
    require(
        geometry is None or (first.boxes != (0, 0, 1, 1)).any(),
        "regions.geometry needs boxes: set regions.imported.boxes, or turn it off",
    )

    def checked(source: _Row | _Arrays) -> Regions:
        regions = _stored(source)
        found, wanted = regions.features.shape[1], first.features.shape[1]
        require(
            found == wanted,
            f"{source}: its regions have {found} values, but those of {sources[0]} have {wanted}",
        )
        return geometry(regions) if geometry else regions

    shards = {at: folder / shard_name(at // size) for at in range(0, len(sources), size)}
    waiting = [at for at, path in shards.items() if not _is_whole(path)]
    if kept := len(shards) - len(waiting):
        tqdm.write(f"regions: {kept} of {len(shards)} shards are kept from an earlier run")
    done = len(sources) - sum(len(sources[at : at + size]) for at in waiting)
    with tqdm(None, "regions", len(sources), initial=done, unit="image", mininterval=2) as progress:
        for at in waiting:
            images = list(map(checked, sources[at : at + size]))
            write_shard(shards[at], images, at, len(sources), made_by)
            progress.update(len(images))
    return list(shards.values())


def _is_whole(shard: Path) -> bool:
    try:
        return bool(pa.ipc.open_file(pa.memory_map(str(shard))).num_record_batches)
    except (pa.ArrowException, OSError):
        return False


def _stamps(config: ImportedConfig) -> list[tuple[str, int, int]]:
    named = (Path(name) for name in (config.path, config.boxes, config.index) if name)
    found = ((str(file), file.stat()) for path in named for file in _files(path))
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in found]


def import_regions(
    config: ImportedConfig,
    ids: Sequence[str],
    pictures: Sequence[Path],
    out: Path,
    shard_size: int,
    geometry: Callable[[Regions], Regions] | None = None,
    resume: Path | None = None,
    depends_on: object = None,
) -> None:
    """Write the store to `out`. The pictures need not exist.

    Finished shards wait in `resume`, named by the settings, the files' sizes and times, and `depends_on`.
    """
    made_by = {"backend": "imported", "geometry": geometry is not None, **asdict(config)}
    name = digest([made_by, list(ids), shard_size, _stamps(config), depends_on])
    out.parent.mkdir(parents=True, exist_ok=True)
    with nullcontext(resume) if resume else TemporaryDirectory(prefix=".", dir=out.parent) as kept:
        work = Path(kept, name)
        for stale in set(Path(kept).glob("*/")) - {work}:
            shutil.rmtree(stale)
        sources = _sources(config, ids, pictures, work)
        shards = _write_shards(sources, work, shard_size, geometry, made_by)
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        for shard in shards:
            try:
                (out / shard.name).hardlink_to(shard)
            except OSError:  # a file system without links
                shutil.move(shard, out)
        keep_until_recorded(work)
