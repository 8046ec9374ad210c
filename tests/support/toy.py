"""Tiny models and batches, in the plain form and in the packed one."""

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from captioning.batches.corpus import Corpus, Ragged
from captioning.batches.loader import Loader
from captioning.batches.packing import ImageBatch, Layout, Prototypes, pack
from captioning.batches.vocabulary import SPECIAL, Vocabulary
from captioning.models.base import NetworkConfig
from captioning.models.registry import architecture
from captioning.store.features import Regions, RegionStore, shard_name, write_shard

WIDTH = 6
VARIANTS = {
    "updown": ("updown", {}),
    "analogy": ("analogy", {}),
    "analogy_through_prototypes": ("analogy", {"prototype_gradients": True}),
    "analogy_mean": ("analogy", {"pooling": "mean"}),
    "butr": ("butr", {}),
    "modules": ("modules", {}),
    "modules_no_attributes": ("modules", {"attributes": []}),
    "modules_no_objects": ("modules", {"objects": "none"}),
    "modules_no_detectors": ("modules", {"attributes": [], "objects": "none"}),
    "modules_noisy_or": ("modules", {"attributes": [], "objects": "noisy_or"}),
    "transformer": ("transformer", {"layers": 2, "heads": 2}),
    "analogy_transformer": ("analogy_transformer", {"layers": 2, "heads": 2}),
    "prior": ("prior", {}),
}
LISTS = {"object": [3, 8, 9], "colour": [4, 6, 10], "count": [5, 7]}


def build(variant, network, words):
    name, options = VARIANTS[variant]
    kind = architecture(name)
    lists = {
        key: [word for word in listed if word < words]
        for key, listed in LISTS.items()
        if key == "object" or "attributes" not in options
    }
    return kind(network, words, WIDTH, kind.Options(**options), *[lists] * kind.needs_word_lists)


def make_model(variant, words=11, dropout=0.0):
    model = build(variant, NetworkConfig(5, 7 + ("transformer" in variant), 4, dropout), words)
    for parameter in model.parameters():  # large enough that every term matters
        torch.nn.init.normal_(parameter, std=0.7)
    return model


def random_words(length, words=11):
    return torch.randint(len(SPECIAL), words, (length,)).tolist()


def make_images(counts=(3, 5, 4), words=11):
    """(features, prototypes) for each image. The second has no entity pair at all."""

    def prototype(length, flags):
        return torch.randn(2 + length % 2, WIDTH), random_words(length, words), flags

    return [
        (torch.randn(count, WIDTH), [prototype(3, [0, i != 1, i != 1]), prototype(2, [i == 0, 0])])
        for i, count in enumerate(counts)
    ]


def regions_of(features):
    counts = torch.tensor([len(each) for each in features])
    mask = torch.arange(counts.max()) < counts[:, None]
    return pad_sequence(list(features), batch_first=True), None if mask.all() else mask


def batch_of(images):
    flat = [(query, *prototype) for query, (_, own) in enumerate(images) for prototype in own]
    queries, features, words, flags = zip(*flat, strict=True)
    packed, source = pack(words, np.arange(len(flat)), len(flat))
    entities = np.flatnonzero(np.concatenate(flags)[source])
    layout = Layout.of(np.array(queries)[packed.tokens.image.numpy()[entities]], len(images))
    prototypes = Prototypes(
        ImageBatch(*regions_of(features)), packed, torch.from_numpy(entities), layout
    )
    return ImageBatch(*regions_of([image[0] for image in images]), prototypes)


def make_corpus(captions):
    """From each image's list of texts. Every word but "a" is an entity."""
    texts = [text.split() for own in captions for text in own]
    names = sorted({word for text in texts for word in text})
    words = Ragged.of([names.index(word) for word in text] for text in texts)
    flags = Ragged(np.array([word != "a" for text in texts for word in text]), words.offsets)
    entities = Ragged.of(
        sorted({names.index(word) for word in text if word != "a"}) for text in texts
    )
    images = np.repeat(np.arange(len(captions)), [len(own) for own in captions])
    return Corpus(images, words, names, flags, entities, names)


def make_store(folder, features, shard=4):
    regions = [
        Regions(each, np.zeros((len(each), 4)), np.zeros(len(each), int)) for each in features
    ]
    for first in range(0, len(regions), shard):
        write_shard(
            folder / shard_name(first // shard),
            regions[first : first + shard],
            first,
            len(regions),
            {},
        )
    return RegionStore(folder)


def make_loader(folder, captions, prototypes=None):
    rng = np.random.default_rng(0)
    store = make_store(folder, [rng.normal(size=(3 + i % 2, WIDTH)) for i in range(len(captions))])
    corpus = make_corpus(captions)
    return Loader(store, corpus, Vocabulary([*SPECIAL, *corpus.spellings]), prototypes)


def gradients(model, loss):
    names, parameters = zip(*model.named_parameters(), strict=True)
    found = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
    return dict(zip(names, found, strict=True))
