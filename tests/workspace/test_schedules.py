import math

import pytest

from captioning.workspace.profiles import load_profile
from captioning.workspace.schedules import fit_short_recipe


def recipe(params):
    train = params["train"]
    return train["epochs"], train["images_per_batch"], params["network"]["dropout"]


@pytest.mark.parametrize("images", [400, 600, 1000, 2000, 3000, 4000])
def test_few_images_still_get_about_300_steps(images):
    params = load_profile("flickr8k")
    fit_short_recipe(params, images)
    epochs, batch, _ = recipe(params)
    assert epochs * math.ceil(images / batch) >= 250


def test_fitting_for_init_and_then_for_the_held_out_split_equals_fitting_once():
    params = load_profile("flickr8k")
    assert "train.epochs to 5" in fit_short_recipe(params, 800)
    fit_short_recipe(params, 600)
    assert recipe(params) == (6, 12, 0.3)


@pytest.mark.parametrize(("profile", "images"), [("coco", 600), ("flickr8k", 6000)])
def test_the_papers_recipe_and_large_data_are_left_alone(profile, images):
    params = load_profile(profile)
    assert fit_short_recipe(params, images) == []
    assert params == load_profile(profile)
