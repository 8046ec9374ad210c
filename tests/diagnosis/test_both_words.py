"""The control in which RAC's prototypes hold both words of a pair."""

import numpy as np
from toy import make_loader

from captioning.benchmark.concepts import Concepts
from captioning.diagnosis.both_words import control_scores, with_both_words
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.scoring import Scorer
from captioning.language.parsers import ParseConfig


def test_each_word_comes_from_another_training_image_whatever_the_query_shows(tmp_path):
    texts = [
        ["a black hat on grass", "a black hat", "a dog"],
        ["a brown puppy"],
        ["a bus"],
        ["a black dog"],
        ["a white cat"],
    ]
    flat, own = [text for each in texts for text in each], np.tile([0, 4, 3], (5, 1))
    loader, (pair, lacking) = (
        make_loader(tmp_path, texts, own),
        Concepts().pairs(["black_dog", "red_bus"]),
    )
    chosen = with_both_words(loader, np.arange(3), pair, np.array([3, 4]))
    assert [[flat[row] for row in rows] for rows in chosen[3:]] == 2 * [
        ["a black hat", "a brown puppy", "a bus"]
    ]
    assert with_both_words(loader, np.arange(3), lacking, np.array([3])) is None


def test_copying_the_two_words_for_every_image_nets_nothing():
    references = {
        "1": ["A black dog."],
        "2": ["A brown dog."],
        "3": ["A black hat."],
        "4": ["A red bus."],
    }
    pairs = Concepts().pairs(["black_dog", "red_bus"])
    scorer = Scorer(references, pairs, EvaluateConfig(metrics=["recall"]), ParseConfig())
    panel = scorer.panel(references)
    groups = [panel.present, panel.noun_only, panel.modifier_only]

    def scored(*best):
        captions = {0: {row: [text, "a black dog"] for row, text in enumerate(best)}}
        return control_scores(captions, groups, panel, scorer).headline

    blind, seeing = scored(*["a black dog"] * 3), scored("a black dog", "a brown dog", "a hat")
    assert [blind[name] for name in ("R@1", "net_recall@1", "pair_precision")] == [1, 0, 1 / 3]
    assert [seeing[name] for name in ("net_recall@1", "net_recall@5", "pair_precision")] == [
        1,
        0,
        1,
    ]
