"""The regions and embeddings of a workspace's images, for the variants that change those."""

from collections.abc import Mapping
from typing import Any

from captioning.base.precision import using_precision
from captioning.base.textfiles import read_json
from captioning.datasets.location import PrepareConfig
from captioning.experiment.dataset_embeddings import store_embeddings
from captioning.experiment.matrix import Matrix
from captioning.experiment.variants import variant_params, variants_of
from captioning.store.artifacts import mark_unused
from captioning.store.layout import FEATURES, SETTINGS, FeatureFiles


def store_features(params: Mapping[str, Any]) -> None:
    mark_unused(FEATURES)
    for name in read_json(SETTINGS / "features.json"):
        # Only now, since they import torch.
        from captioning.experiment.dataset_regions import store_regions
        from captioning.vision.regions import RegionsConfig

        variant = variants_of(params)[name]
        own = Matrix(variant_params(params, variant))
        config, prepare = own.shared(RegionsConfig, "regions"), own.shared(PrepareConfig, "prepare")
        with using_precision(own.params.get("precision")):
            if variant.regions:
                (FEATURES / name / "regions").mkdir(parents=True, exist_ok=True)
                store_regions(config, prepare, params["device"], FeatureFiles(name))
            if variant.embed:
                (FEATURES / name / "embed").mkdir(parents=True, exist_ok=True)
                store_embeddings(own, FeatureFiles(name))
