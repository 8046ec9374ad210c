"""Detect the format of a user's features. For an unsupported format, say how to convert it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.vision.imported import hdf5, numpy_files, tsv
from captioning.vision.imported.entry import FeatureLocation

CONVERT = (
    "Convert the features, in the environment that made them, to a folder with one NumPy file for "
    "each image, as in numpy.save(f'features/{image_id}.npy', array), or to one HDF5 file with a "
    "dataset {image_id}_features for each image"
)
_UNSAFE = "which can run code as it loads, so it is never opened"
_TORCH = f"is a PyTorch file, a pickle, {_UNSAFE}. {CONVERT}"
_PICKLE = f"is a pickle, {_UNSAFE}. {CONVERT}"
_LMDB = f"is an LMDB database, whose records have no standard format. {CONVERT}"
_PACKED = "is an archive or a compressed file: unpack it"
_OTHER = f"is in a format that is not read. {CONVERT}"
REFUSED = {
    **dict.fromkeys((".pth", ".pt"), _TORCH),
    **dict.fromkeys((".pkl", ".pickle", ".p", ".joblib"), _PICKLE),
    **dict.fromkeys((".mdb", ".lmdb"), _LMDB),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z"), _PACKED),
    **dict.fromkeys((".safetensors", ".parquet", ".arrow", ".mat", ".tfrecord"), _OTHER),
}


def files_at(path: Path) -> list[Path]:
    require(path.exists(), f"there are no features at {path}: set regions.imported")
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if file.is_file() and not file.name.startswith(".")]


def _lister_of_file(path: Path) -> Callable[[], Mapping[str, FeatureLocation]]:
    """Detect the format of a single file from its first bytes, since it may have any extension."""
    with path.open("rb") as file:
        start = file.read(64)
    if path.suffix.lower() in hdf5.SUFFIXES or start.startswith(hdf5.SIGNATURE):
        return partial(hdf5.list_members, [path])
    reason = REFUSED.get(path.suffix.lower())
    require(not reason, f"{path} {reason}")
    require(not start.startswith(b"\x80"), f"{path} {_PICKLE}")
    require(b"\0" not in start, f"{path} is neither HDF5 nor UTF-8 text. {CONVERT}")
    return partial(tsv.list_rows, [path])


def choose_format(path: Path) -> Callable[[], Mapping[str, FeatureLocation]]:
    """Return the function that locates each image's features. This reads only a few bytes."""
    files = files_at(path)
    if any(file.suffix.lower() in numpy_files.SUFFIXES for file in files):
        return partial(numpy_files.list_arrays, files)
    if path.is_file():
        return _lister_of_file(path)
    refused = {file for file in files if file.suffix.lower() in REFUSED}
    tables = [file for file in files if ".tsv" in file.name.lower() and file not in refused]
    if with_features := list(filter(tsv.is_feature_table, tables)):
        return partial(tsv.list_rows, with_features)
    if stores := [file for file in files if file.suffix.lower() in hdf5.SUFFIXES]:
        return partial(hdf5.list_members, stores)
    if refused:
        raise CaptioningError(f"{min(refused)} {REFUSED[min(refused).suffix.lower()]}")
    require(not tables, f"no table in {path} has a count of boxes: name the file with the features")
    raise CaptioningError(f"{path} holds no TSV, HDF5, .npz or .npy file")
