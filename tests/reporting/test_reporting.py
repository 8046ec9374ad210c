from itertools import product

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image
from toy import make_corpus

from captioning.base.textfiles import read_yaml
from captioning.benchmark.concepts import PUBLISHED, Concepts
from captioning.commands.workspaces import PROFILES
from captioning.evaluation.estimates import Bootstrap, Estimate
from captioning.evaluation.hits import concept_hits
from captioning.evaluation.scores import Scores
from captioning.evaluation.word_counts import word_counts
from captioning.experiment.ablations import add_ablations
from captioning.experiment.matrix import Matrix
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.reporting.attention_figure import lit
from captioning.reporting.run import pooled
from captioning.retrieval.prototypes import random_prototypes
from captioning.workspace.profiles import load_profile, related_models


def values(measures, images):
    return {name: Bootstrap(images)(measure).value for name, measure in measures.items()}


def test_concept_hits_count_words_across_an_images_prototypes():
    prototypes = [["a black bus", "two kittens"], ["a cat"], ["a black dog"], ["boys ate"]]
    present = np.array([[1, 0], [1, 0], [0, 0], [0, 1]], bool)
    found = values(
        concept_hits(prototypes, present, Concepts(PUBLISHED).pairs(["black_cat", "man_eat"])), 4
    )
    assert [found[f"hits/{part}/black_cat"] for part in ("noun", "other", "all")] == [1, 0.5, 0.5]
    assert [found[f"hits/{part}"] for part in ("all", "verb", "adjective")] == [0.75, 1, 0.5]


def test_attribute_words_are_counted_each_time():
    found = values(word_counts(["Two red, red dogs", "a cat"], {"colour": ["red", "tan"]}), 2)
    assert found == {"words/colour": 1, "words/two": 0.5, "words/three": 0}


def test_over_groups_a_category_is_the_mean_of_its_pairs():
    def group(**recalls):
        mean = np.mean(list(recalls.values()))
        found = {"R@5": mean, "R@5/category/verb": mean, "CIDEr": mean}
        found |= {f"R@5/pair/{pair}": value for pair, value in recalls.items()}
        return Scores(
            9, {k: Estimate(v, np.full(3, v)) for k, v in found.items()}, dict.fromkeys(recalls)
        )

    found = pooled([group(a=0.1, b=0.2), group(c=0.9)], dict.fromkeys("abc", "verb")).estimates
    assert [found[k].value for k in ("R@5", "R@5/category/verb", "CIDEr")] == pytest.approx(
        [0.4, 0.4, 0.525]
    )


def profile(name):
    return read_yaml(ROOT / f"captioning/profiles/{name}.yaml")


def test_coco_has_every_row_and_claim_and_the_others_can_add_them():
    coco, tables = profile("coco"), read_yaml(ROOT / "captioning/reporting/published.yaml")
    matrix, splits = Matrix(coco), {"standard": "standard", "common": "common_1", "rare": "rare"}
    wanted = {(t["kind"], row[1]) for t in tables.values() for row in t.get("rows", ()) if row[1]}
    for claims in read_yaml(ROOT / "captioning/reporting/claims.yaml").values():
        sides = [(c["kind"], c[side]) for c in claims if not c.get("ours") for side in "ab"]
        wanted |= {(kind, s if isinstance(s, str) else s[0]) for kind, s in sides if s[:3] != "by "}
    assert {(kind, name) for kind, name in wanted if name not in matrix.on(splits[kind])} == set()
    add_ablations(coco)
    assert coco == profile("coco")
    every = {system for model in matrix.models.values() for system in model.systems}
    for name in ("demo", "flickr8k"):
        add_ablations(params := profile(name))
        systems = {s for model in check_params(params).models.values() for s in model.systems}
        for models in related_models(name):
            systems |= {system for model in models.values() for system in model["systems"]}
        assert systems >= every - {"analogy_vse"}


def test_one_profile_of_flickr8k_has_a_row_for_every_claim():
    plan = Plan(load_profile("flickr8k_papers"))
    splits = {"standard": "standard", "common": "common_1", "rare": "rare"}
    for claims in read_yaml(ROOT / "captioning/reporting/claims.yaml").values():
        for claim, side in product(claims, "ab"):
            row = claim[side] if isinstance(claim[side], str) else claim[side][0]
            assert row.startswith("by ") or row in plan.rows(splits[claim["kind"]])


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_that_reranks_rac_reranks_updown_too(name):
    plan = Plan(load_profile(name))
    for rows in map(plan.rows, plan.params["splits"]):
        assert ("analogy_rank" in rows) == ("updown_rank" in rows)


def test_the_matrix_limits_systems_and_lays_settings_over_each_other():
    matrix = Matrix(profile("coco"))
    assert [
        matrix.systems(split, "modules")["modules"].beam for split in ("standard", "common_2")
    ] == [1, 5]
    assert matrix.systems("rare", "modules") == {}
    counts = [
        matrix.values("prototypes", *of)["count"]
        for of in (["analogy"], ["analogy_k2"], ["analogy_k2", "analogy_k2_5"])
    ]
    assert counts == [3, 2, 5]
    assert matrix.values("train", "modules")["clip"] == 0.1


def test_random_prototypes_are_other_training_images():
    corpus, digests = make_corpus([["a", "b"]] * 6), [f"{i:x}" * 16 for i in (1, 1, 2, 3, 4, 5)]
    chosen = random_prototypes(corpus, digests, np.arange(5), np.array([0, 5]), 3, seed=0)
    assert sorted(corpus.images[chosen[0]]) == [2, 3, 4]
    assert len(set(corpus.images[chosen[5]]) - {5}) == 3
    assert (chosen[1:5] == -1).all()
    assert (
        random_prototypes(corpus, digests, np.arange(5), np.array([5]), 3, 0)[5] == chosen[5]
    ).all()


def test_attention_lights_its_own_box():
    boxes = np.array([[0, 0, 0.5, 1], [0.5, 0, 1, 0.5]])
    shaded = lit(Image.new("RGB", (4, 2), (100, 100, 100)), boxes, np.array([0.8, 0.4]))
    assert shaded[..., 0].tolist() == [[100, 100, 60, 60], [100, 100, 20, 20]]
