"""Features as other projects save them."""

import base64

import numpy as np

from captioning.store.features import RegionStore
from captioning.vision.imported import ImportedConfig, import_regions

BOX = [0, 50, 100, 100]  # the lower left quarter of an image of 200 by 100 pixels
SHARES = [0, 0.5, 0.5, 1]


def values(image, count=3, width=8):
    return np.arange(count * width, dtype=np.float32).reshape(count, width) % 64 + image


def encoded(array):
    return base64.b64encode(np.array(array, np.float32).tobytes()).decode()


def row(image, count=3, width=8, columns=6, features=None):
    """A row of a bottom-up TSV file."""
    features = values(image, count, width) if features is None else features
    end = [str(count), encoded([BOX] * count), encoded(features)]
    if columns == 6:
        return "\t".join([str(image), "200", "100", *end])
    return "\t".join([f"COCO_val2014_{image:012d}", "100", "200", *"abcd", *end])


def write_table(path, images):
    path.write_text("".join(f"{row(image, features=values(0))}\n" for image in images))
    return path


def imported(folder, path, ids="12", geometry=None, resume=None, channels=None, **config):
    pictures = [folder / f"{image}.jpg" for image in ids]
    paths = {key: str(folder / name) for key, name in config.items()}
    config = ImportedConfig(str(folder / path), channels=channels, **paths)
    import_regions(config, list(ids), pictures, folder / "out", 2, geometry, resume)
    return RegionStore(folder / "out")
