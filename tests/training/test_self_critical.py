import numpy as np
import plain
import pytest
import torch
from toy import batch_of, build, gradients, make_images, make_loader, make_model

from captioning.batches.packing import Layout, pack
from captioning.batches.vocabulary import END, START, UNKNOWN
from captioning.decoding.beam import BeamSearch
from captioning.decoding.sampling import sample
from captioning.models.base import NetworkConfig
from captioning.models.registry import SELF_CONTAINED
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.objectives import CrossEntropy, SelfCritical, advantages, policy_loss
from captioning.training.trainer import Validation, train

TEXTS = ["a dog with a ball", "a red bus waits", "a man rides a bus", "a cat eats fish"]


def allowed(model, image, words):
    """The distributions that a caption is drawn from."""
    scores = plain.log_probabilities(model, image, words).clone()
    scores[:, [START, UNKNOWN]] = scores[0, END] = -torch.inf
    return scores.log_softmax(1)


@pytest.mark.parametrize("name", SELF_CONTAINED)
def test_samples_follow_the_model_and_a_greedy_row_is_a_beam_of_one(name):
    model, images, rows = make_model(name).eval(), make_images()[:1], 3000
    batch, greedy = batch_of(images), torch.arange(rows) == 0
    best, *drawn = sample(model, model.encode(batch), Layout.of([0] * rows, 1), greedy, 3)
    assert [word for word in best if word != END] == BeamSearch(model)(batch, 1, 3)[0][0].words
    assert all(END not in words[:-1] and (len(words) == 3 or words[-1] == END) for words in drawn)
    for place in (0, 1):
        next_words = torch.tensor(
            [words[place] for words in drawn if words[:place] == best[:place]]
        )
        found = next_words.bincount(minlength=11) / len(next_words)
        torch.testing.assert_close(
            found, allowed(model, images[0], best[:place])[-1].exp(), atol=0.06, rtol=0
        )


def test_both_baselines_by_hand():
    rewards = np.array([[1.0, 2.0, 6.0]])
    assert advantages(rewards, "greedy").tolist() == [[-5, -4]]
    assert advantages(rewards, "others").tolist() == [[-3, -1.5, 4.5]]


def test_the_gradient_is_that_of_equation_3():
    model, images = make_model("analogy").eval(), make_images()
    drawn, advantage = [[4, END], [5, 6, 7], [8, 3, END]], [0.5, -2.0, 1.0]
    expected = -sum(
        a * allowed(model, image, words[:-1])[range(len(words)), words].sum()
        for a, image, words in zip(advantage, images, drawn, strict=True)
    )
    packed = pack(drawn, [0, 1, 2], 3)[0]
    logits = model.predict(model.encode(batch_of(images)), packed)
    loss = policy_loss(logits, packed, torch.tensor(advantage)[packed.tokens.image])
    torch.testing.assert_close(
        gradients(model, loss), gradients(model, expected / 8), atol=2e-5, rtol=1e-3
    )


@pytest.mark.parametrize("baseline", ["greedy", "others"])
def test_it_raises_the_reward_which_counts_the_end_and_only_training_images(tmp_path, baseline):
    loader, images = (
        make_loader(tmp_path, [["a dog with a"], *([t] for t in TEXTS)]),
        np.arange(1, 5),
    )
    model = build("updown", NetworkConfig(16, 24, 8, 0), len(loader.vocabulary))
    config = TrainConfig(epochs=20, learning_rate=0.02, decay=1, validation_max_words=8)
    validate = Validation(loader, images, config, images)
    train(CrossEntropy(model, loader, images, config), images, validate, config, 0)

    reward = SelfCriticalConfig(40, 0.01, 60, baseline)
    objective = SelfCritical(model, loader, images, reward, config)
    whole = loader.vocabulary.encode(TEXTS[0].split())
    finished, unended, cut = objective.rewards(
        [[*whole, END], whole, [*whole[:4], END]], np.ones(3, int)
    )
    assert finished == pytest.approx(10)
    assert cut < unended < finished
    done = train(objective, images, validate, reward.schedule(config), 0)
    assert done.history[-1]["loss"] < done.history[0]["loss"] - 1  # minus the mean reward
