"""Features in the shapes and formats that people have."""

import csv
import json
import pickle
from itertools import accumulate

import h5py
import numpy as np
import pytest
from feature_files import BOX, SHARES, encoded, imported, row, values
from PIL import Image

from captioning.base.errors import CaptioningError
from captioning.vision.imported import tsv
from captioning.vision.regions import with_geometry


def feature_map(height, width, channels):
    return np.random.default_rng(0).integers(0, 99, (height, width, channels)).astype(np.float32)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("shape", [(7, 7, 512), (7, 7, 64), (19, 25, 256), (56, 56, 128)])
def test_a_map_is_the_same_with_channels_first_or_a_batch_axis(tmp_path, shape, first, batch):
    cells = feature_map(*shape)
    saved = cells.transpose(2, 0, 1) if first else cells
    np.save(tmp_path / "1", saved[None] if batch else saved)
    regions = imported(tmp_path, ".", "1")[0]
    assert np.array_equal(regions.features, cells.reshape(-1, shape[2]))
    assert regions.boxes[1] == pytest.approx([1 / shape[1], 0, 2 / shape[1], 1 / shape[0]])


@pytest.mark.parametrize(
    ("saved", "read"),
    [
        ((1, 36, 2048), (36, 2048)),
        ((1, 2048, 1, 1), (1, 2048)),
        ((1, 1, 512), (1, 512)),
        ((1370, 384), (1370, 384)),
        ((49, 32), (49, 32)),
    ],
)
def test_regions_and_pooled_vectors(tmp_path, saved, read):
    np.save(tmp_path / "1", np.ones(saved))
    regions = imported(tmp_path, ".", "1")[0]
    assert regions.features.shape == read
    assert (regions.boxes == [0, 0, 1, 1]).all()


@pytest.mark.parametrize("shape", [(14, 14, 14), (64, 64, 32), (32, 64, 96), (2048, 49)])
def test_a_shape_that_fits_both_readings_needs_the_key(tmp_path, shape):
    saved = np.random.default_rng(0).integers(0, 99, shape)
    np.save(tmp_path / "1", saved)
    with pytest.raises(CaptioningError, match=r"1\.npy: .*regions\.imported\.channels.*--channels"):
        imported(tmp_path, ".", "1")
    first = imported(tmp_path, ".", "1", channels="first")[0].features
    assert np.array_equal(first, saved.reshape(shape[0], -1).T)
    last = imported(tmp_path, "1.npy", "1", channels="last")[0].features
    assert np.array_equal(last, saved.reshape(-1, shape[-1]))


def test_a_batch_of_several_images_is_refused(tmp_path):
    np.save(tmp_path / "1", np.ones((2, 64, 7, 7)))
    with pytest.raises(CaptioningError, match=r"\(2, 64, 7, 7\) is not one image's"):
        imported(tmp_path, ".", "1")


@pytest.mark.parametrize("transposed", [False, True], ids=["bottom-up-attention.pytorch", "MCAN"])
def test_npz_with_x_and_bbox(tmp_path, transposed):
    x = values(1, 10, 2048)
    others = {"num_bbox": 10, "image_w": 200, "image_h": 100, "info": {"a": "pickle"}}
    saved = {"x": x.T if transposed else x, "bbox": [BOX] * 10, **others}
    np.savez_compressed(tmp_path / "COCO_val2014_000000000001.jpg.npz", **saved)
    regions = imported(tmp_path, ".", "1")[0]
    assert np.array_equal(regions.features, x)
    assert regions.boxes.tolist() == [SHARES] * 10


def test_boxes_may_be_shares_and_must_be_as_many_as_the_regions(tmp_path):
    np.savez(tmp_path / "1", x=values(1), bbox=[SHARES] * 3)
    Image.new("RGB", (200, 100)).save(tmp_path / "1.jpg")
    assert imported(tmp_path, ".", "1")[0].boxes.tolist() == [SHARES] * 3
    np.savez(tmp_path / "1", x=values(1), bbox=[SHARES] * 2)
    with pytest.raises(CaptioningError, match=r"1\.npz: it has 3 regions and 2 boxes"):
        imported(tmp_path, ".", "1")


def write_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        for image in (1, 2):
            for key, make in datasets.items():
                file.create_dataset(key.format(image), data=make(image), compression="gzip")


def test_hdf5_of_the_meshed_memory_transformer(tmp_path):
    datasets = {"{}_features": values, "{}_boxes": lambda _: [BOX] * 3, "{}_cls_prob": values}
    write_hdf5(tmp_path / "f.hdf5", **datasets)
    store = imported(tmp_path, "f.hdf5")  # without the pictures, nothing uses the boxes
    assert np.array_equal(store[1].features, values(2))
    with pytest.raises(CaptioningError, match=r"key 1_features: .*size is unknown"):
        imported(tmp_path, "f.hdf5", geometry=with_geometry)
    for image in "12":
        Image.new("RGB", (200, 100)).save(tmp_path / f"{image}.jpg")
    assert imported(tmp_path, "f.hdf5")[1].boxes.tolist() == [SHARES] * 3


@pytest.mark.parametrize(
    "datasets",
    [
        {"{}_features": values, "{}_boxes": lambda _: [BOX] * 3, "{}_size": lambda _: [[100, 200]]},
        {"{}.jpg/features": values, "{}.jpg/boxes": lambda _: [SHARES] * 3},
        {"{}": values, "{}_boxes": lambda _: [SHARES] * 3},
    ],
    ids=["DLCT", "groups", "ids"],
)
def test_other_layouts_of_hdf5(tmp_path, datasets):
    write_hdf5(tmp_path / "f.h5", **datasets)
    regions = imported(tmp_path, ".")[1]
    assert np.array_equal(regions.features, values(2))
    assert regions.boxes.tolist() == [SHARES] * 3


def test_a_cut_hdf5_file_is_named(tmp_path):
    write_hdf5(path := tmp_path / "f.h5", **{"{}": values})
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(CaptioningError, match=r"cannot read .*f\.h5: .*truncated"):
        imported(tmp_path, "f.h5")


def positioned(image, count=3, width=8):
    return np.hstack([values(image, count, width), np.tile([*SHARES, 0.5, 0.5], (count, 1))])


def oscar_row(layout, image, count=3, width=8):
    features = encoded(positioned(image, count, width))
    return {
        "count first": [image, json.dumps({"num_boxes": count, "features": features})],
        "count last": [image, json.dumps({"features": features, "num_boxes": count})],
        "columns": [image, count, features],
    }[layout]


def line(cells):
    return "\t".join(map(str, cells)) + "\n"


@pytest.mark.parametrize("layout", ["count first", "count last", "columns"])
def test_oscars_and_vinvls_tables_among_their_other_files(tmp_path, layout):
    (tmp_path / "train.feature.tsv").write_text(line(oscar_row(layout, 1)))
    with (tmp_path / "val.feature.tsv").open("w", newline="") as file:  # which quotes the JSON
        csv.writer(file, delimiter="\t").writerows([oscar_row(layout, 2), oscar_row(layout, 3, 0)])
    (tmp_path / "train.label.tsv").write_text('1\t[{"class": "dog", "rect": [0, 0, 9, 9]}]\n')
    (tmp_path / "train.feature.lineidx").write_text("0\n")
    store = imported(tmp_path, ".", "123")
    assert np.array_equal(store[1].features, positioned(2))
    assert store[1].boxes.tolist() == [SHARES] * 3
    assert store[2].is_stand_in
    with pytest.raises(CaptioningError, match=r"label\.tsv, line 1: .*num_boxes and features"):
        imported(tmp_path, "train.label.tsv", "1")


def test_oscars_table_without_positions_has_no_boxes(tmp_path):
    (tmp_path / "f.tsv").write_text(line([1, 3, encoded(values(1) / 100)]))
    assert imported(tmp_path, "f.tsv", "1")[0].boxes.tolist() == [[0, 0, 1, 1]] * 3


def test_the_predictions_of_vinvls_detector(tmp_path):
    objects = [{"class": "dog", "rect": BOX, "feature": encoded(each)} for each in values(1)]
    rows = [[1, json.dumps({"objects": objects})], [2, json.dumps({"objects": []})]]
    (tmp_path / "predictions.tsv").write_text("".join(map(line, rows)))
    Image.new("RGB", (200, 100)).save(tmp_path / "1.jpg")
    store = imported(tmp_path, "predictions.tsv")
    assert np.array_equal(store[0].features, values(1))
    assert store[0].boxes.tolist() == [SHARES] * 3 and store[1].is_stand_in


@pytest.mark.parametrize("layout", [6, 10, "count first", "count last", "columns"])
def test_listing_a_table_reads_little_of_it(tmp_path, monkeypatch, layout):
    counts = {image: (10, 26, 36)[image % 3] for image in range(120)}
    lines = [
        f"{row(image, count, 1024, layout)}\n"
        if layout in (6, 10)
        else line(oscar_row(layout, image, count, 1024))
        for image, count in counts.items()
    ]
    (path := tmp_path / "f.tsv").write_text("".join(lines))
    offsets = [0, *accumulate(map(len, lines))]
    if layout == "count last":
        (tmp_path / "f.lineidx").write_text("\n".join(map(str, offsets[:-1])))
    seen, cells = [], tsv._cells
    monkeypatch.setattr(tsv, "_cells", lambda text: seen.append(len(text)) or cells(text))
    rows = tsv.list_rows([path])
    assert [rows[str(image)].offset for image in counts] == offsets[:-1]
    assert sum(seen) < offsets[-1] / 8
    # An index left from an earlier table, and a row of another length, are no harm.
    (tmp_path / "f.lineidx").write_text("\n".join(str(70_000 * n) for n in range(100)))
    path.write_text("".join([*lines[:50], lines[50].replace("\n", "\r\n\n"), *lines[51:]]))
    rows = tsv.list_rows([path])
    assert [len(rows[str(image)].read().values) for image in counts] == list(counts.values())


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("file", "given", "message"),
    [
        ("f.pth", "f.pth", r"f\.pth is a PyTorch file.*numpy\.save.*HDF5"),
        ("f/1.pt", "f", r"1\.pt is a PyTorch file.*numpy\.save"),
        ("f.pkl", "f.pkl", r"f\.pkl is a pickle.*numpy\.save"),
        ("f.bin", "f.bin", r"f\.bin is a pickle.*numpy\.save"),
        ("f.lmdb/data.mdb", "f.lmdb", r"is an LMDB database.*numpy\.save"),
        ("f/a.tsv.gz", "f", "unpack it"),
    ],
)
def test_a_format_that_is_not_read_says_what_to_convert_it_to(tmp_path, file, given, message):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_bytes(pickle.dumps(Trap()))
    with pytest.raises(CaptioningError, match=message):
        imported(tmp_path, given)
