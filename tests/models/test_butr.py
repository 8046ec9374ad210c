import plain
import pytest
import torch
from toy import batch_of, gradients, make_images, make_model

from captioning.batches.packing import pack
from captioning.batches.vocabulary import END
from captioning.models.butr import ranking_loss
from captioning.models.gradnorm import GradNorm
from captioning.models.plain import butr as plain_butr

TEXTS, OWNERS = [[4, 5], [6, 7, 8, 9], [3], [10, 4, 4]], [0, 0, 1, 2]


def test_the_hinge_takes_the_hardest_negative_each_way_and_no_sister_caption():
    cosines = torch.tensor([[0.5, 0.4], [0.9, 0.1], [0.45, 0.3]])
    # Other images: 0.1, 0, 0.35. Other captions: 0.15, 0, 0.3. Row 1 is no negative of row 0.
    assert ranking_loss(cosines, torch.tensor([0, 0, 1]), 0.2).item() == pytest.approx(0.9 / 3)
    assert ranking_loss(torch.tensor([[0.3], [0.1]]), torch.tensor([0, 0]), 0.2) == 0


def test_the_models_own_ranking_is_the_cosine_of_its_embeddings():
    model, images = make_model("butr"), make_images()
    found = model.caption_vectors(TEXTS) @ model.image_vectors(model.encode(batch_of(images))).T
    expected = [[plain_butr.cosine(model, i[0], words).item() for i in images] for words in TEXTS]
    torch.testing.assert_close(found, torch.tensor(expected))


def test_gradnorm_by_hand():
    balance = GradNorm(2, alpha=2)
    balance.imbalance(torch.tensor([4.0, 2.0]), torch.ones(2))
    # A quarter and three quarters are left: r = (0.5, 1.5). G = (3, 1), so the targets are 0.5 and 4.5.
    found = balance.imbalance(torch.tensor([1.0, 1.5]), torch.tensor([3.0, 1.0]))
    assert found.item() == pytest.approx(2.5 + 3.5)
    found.backward()
    assert balance.logits.grad.tolist() == pytest.approx([2, -2])  # toward the task that lags


def test_a_step_has_the_weighted_gradients_and_balances_by_the_shared_layers():
    model, images, targets = make_model("butr"), make_images(), [[*t, END] for t in TEXTS]
    scores = [
        plain.caption_score(model, images[i], t) for i, t in zip(OWNERS, targets, strict=True)
    ]
    cosines = [
        torch.stack([plain_butr.cosine(model, i[0], words) for i in images]) for words in TEXTS
    ]
    losses = -sum(scores) / 14, ranking_loss(torch.stack(cosines), torch.tensor(OWNERS), 0.2)
    each, weights = [gradients(model, loss) for loss in losses], model.balance.weights
    shared = [name for name in each[0] if name.startswith(("embedding", "read_", "project_region"))]
    pulls = weights * torch.stack(
        [torch.cat([g[n].flatten() for n in shared]).norm() for g in each]
    )
    expected = {name: weights[0] * each[0][name] + weights[1] * each[1][name] for name in each[0]}
    imbalance = (pulls - pulls.mean().detach()).abs().sum()  # at the first step, r is 1
    expected["balance.logits"] = gradients(model, imbalance)["balance.logits"]

    model.backward(batch_of(images), pack(targets, OWNERS, 3)[0])
    found = {name: parameter.grad for name, parameter in model.named_parameters()}
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-3)
