import json
import pickle
import tracemalloc

import numpy as np
import pytest
from feature_files import imported, row, values
from PIL import Image

from captioning.base.errors import CaptioningError
from captioning.store.leftovers import release_recorded
from captioning.vision.imported import importing
from captioning.vision.regions import with_geometry


@pytest.mark.parametrize("columns", [6, 10])
@pytest.mark.parametrize("width", [1024, 2048])
def test_rows_in_any_order_with_any_number_of_boxes(tmp_path, columns, width):
    counts = {3: 100, 9: 36, 1: 10, 2: 36}
    rows = [row(image, count, width, columns) for image, count in counts.items()]
    (tmp_path / "features").mkdir()
    (tmp_path / "features/train.tsv.0").write_text("\n".join(rows[:2]))
    (tmp_path / "features/train.tsv.1").write_text("\n".join(rows[2:]))
    store = imported(tmp_path, "features", "123")
    for image in (1, 2, 3):
        assert np.array_equal(store[image - 1].features, values(image, counts[image], width))
        assert store[image - 1].boxes[0].tolist() == [0, 0.5, 0.5, 1]


def test_a_file_saved_another_way_and_a_repeated_row(tmp_path, caplog):
    *start, boxes, features = row(2).split("\t")
    wrapped = "\t".join([*start, f"b'{boxes}'", f"b'{features}'"])
    header = "\ufeffimage_id\timage_w\timage_h\tnum_boxes\tboxes\tFeatures"
    (tmp_path / "f.tsv").write_bytes("\r\n".join([header, row(1), "", wrapped, row(1)]).encode())
    store = imported(tmp_path, "f.tsv", geometry=with_geometry)
    assert np.array_equal(store[1].features[:, :8], values(2))
    assert store.width == 14
    assert "repeated rows (1)" in caplog.text and "line 5" in caplog.text


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (row(2)[:-3], "line 2: the row is cut"),
        (row(2)[:-4], "line 2: the row is cut"),
        (row(2)[:-32], "line 2: its regions have 6 values"),
        (row(2)[:20], "line 2: expected 6 or 10 columns"),
        (row(2).replace("200", "0", 1), "line 2: its size"),
        (row(1, 4), "line 2: image 1 has other features at .*line 1"),
        (row(2, features=values(np.nan)), "line 2: some values are not finite"),
        (row(2, features=values(1e6)), "line 2: .* too large for fp16"),
        (row(7), "no features for 1 of 2 images: 2"),
    ],
    ids=range(9),
)
def test_a_bad_row_is_named_and_nothing_is_written(tmp_path, second, message):
    (tmp_path / "f.tsv").write_text(f"{row(1)}\n{second}\n")
    with pytest.raises(CaptioningError, match=message):
        imported(tmp_path, "f.tsv")
    assert [path.name for path in tmp_path.iterdir()] == ["f.tsv"]


def test_a_table_is_never_in_memory_whole(tmp_path):
    (tmp_path / "f.tsv").write_text("\n".join(row(image, 10, 1024) for image in range(200)))
    imported(tmp_path, "f.tsv")  # pays for lazy imports
    tracemalloc.start()
    try:
        assert len(imported(tmp_path, "f.tsv", list(map(str, range(200))))) == 200
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "f.tsv").stat().st_size / 4


def test_an_interrupted_import_goes_on_unless_its_file_has_changed(tmp_path, monkeypatch):
    table, resume, written, write = (
        tmp_path / "f.tsv",
        tmp_path / "resume",
        [],
        importing.write_shard,
    )
    table.write_text("\n".join(map(row, range(5, 0, -1))))

    def store(last=4):
        def until(path, images, first, *rest):
            if first > last:
                raise KeyboardInterrupt
            written.append(first)
            write(path, images, first, *rest)

        monkeypatch.setattr(importing, "write_shard", until)
        written.clear()
        imported(tmp_path, "f.tsv", "12345", resume=resume)
        return [path.read_bytes() for path in sorted((tmp_path / "out").iterdir())]

    with pytest.raises(KeyboardInterrupt):
        store(last=2)
    assert not (tmp_path / "out").exists()
    next(resume.glob("*/00001.arrow")).write_bytes(b"cut")
    resumed = store()
    assert written == [2, 4]
    release_recorded(resume, tmp_path / "dvc.lock")  # which DVC has not written yet
    assert (store(), written) == (resumed, [])
    table.write_text(table.read_text() + "\n")
    assert (store(), written) == (resumed, [0, 2, 4])
    assert len(list(resume.iterdir())) == 1


def test_arrays_with_boxes_in_pixels(tmp_path):
    for name in ("bu_att", "bu_box"):
        (tmp_path / name).mkdir()
    for image, key in ((1, "feat"), (2, "z")):
        np.savez_compressed(tmp_path / f"bu_att/{image}", **{key: values(image, image)})
        np.save(tmp_path / f"bu_box/{image}", [[0.0, 50, 100, 100]] * image)
    with pytest.raises(CaptioningError, match="size is unknown"):
        imported(tmp_path, "bu_att", boxes="bu_box")
    with pytest.raises(CaptioningError, match="geometry needs boxes"):
        imported(tmp_path, "bu_att", geometry=with_geometry)
    images = [
        {"id": image, "file_path": f"val/{name}.jpg", "width": 200, "height": 100}
        for name, image in (("a", 2), ("b", 1))
    ]
    (tmp_path / "talk.json").write_text(json.dumps({"images": images}))
    store = imported(tmp_path, "bu_att", "ab", boxes="bu_box", index="talk.json")
    assert np.array_equal(store[0].features, values(2, 2))
    assert store[1].boxes.tolist() == [[0, 0.5, 0.5, 1]]
    for image in "12":
        Image.new("RGB", (400, 100)).save(tmp_path / f"{image}.jpg")
    assert imported(tmp_path, "bu_att", boxes="bu_box")[0].boxes.tolist() == [[0, 0.5, 0.25, 1]]


def test_a_feature_map_is_a_grid_and_a_vector_is_one_region(tmp_path):
    np.save(tmp_path / "1", values(0, 8).reshape(2, 4, 8))
    np.save(tmp_path / "2.jpg", values(0, 1)[0])
    store = imported(tmp_path, ".")
    assert store[0].boxes[5].tolist() == [0.25, 0.5, 0.5, 1]
    assert np.array_equal(store[0].features, values(0, 8))
    assert store[1].features.shape == (1, 8)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: file.write(pickle.dumps(values(1))), "pickles are refused"),
        (lambda file: np.savez(file, feat=np.array([{}])), "pickles are refused"),
        (lambda file: np.savez(file, a=values(1), b=values(1)), "one named feat"),
        (lambda file: np.savez(file, feat=np.array(["text"])), "expected numbers"),
        (lambda file: file.write(b"PK\x03\x04 cut"), "not a zip file"),
        (lambda file: None, "No data"),
    ],
)
def test_a_bad_array_is_named(tmp_path, write, message):
    with (tmp_path / "1.npz").open("wb") as file:
        write(file)
    with pytest.raises(CaptioningError, match=rf"1\.npz: .*{message}"):
        imported(tmp_path, ".", "1")


@pytest.mark.data
def test_both_layouts_of_real_rows_agree(tmp_path, data):
    ids = ["132417", "573195", "578174"]
    found = []
    for columns in (6, 10):
        store = imported(tmp_path, data / f"formats/bottom_up_{columns}_columns.tsv", ids)
        found.append([(store[i].features.tolist(), store[i].boxes.tolist()) for i in range(3)])
        assert store[0].features.shape == (36, 2048)
    assert found[0] == found[1]
