import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from captioning.datasets.copies import BLOCK, find_copies


@pytest.mark.parametrize("similarity", [0.8, 0.98, 0.995])
def test_the_sketch_loses_no_copy(similarity):
    rng, count = np.random.default_rng(0), BLOCK + 200
    originals = rng.uniform(40, 215, (300, 12, 12, 3))
    noise = rng.normal(size=(count, 12, 12, 3)) * rng.uniform(0, 12, (count, 1, 1, 1))
    thumbnails = (originals[rng.integers(300, size=count)] + noise).clip(0, 255).astype(np.uint8)
    thumbnails[::3] = thumbnails[::3, :, ::-1]
    centred = thumbnails - thumbnails.mean((1, 2), keepdims=True)
    both = np.corrcoef(centred.reshape(count, -1), centred[:, :, ::-1].reshape(count, -1))
    best = np.maximum(both[:count, :count], both[:count, count:])
    groups = connected_components(best > similarity)[1].tolist()
    assert len(set(groups)) < count
    assert find_copies(thumbnails, similarity) == [groups.index(group) for group in groups]
