from collections import defaultdict
from itertools import product

import numpy as np
import plain
import pytest
import torch
from toy import WIDTH, batch_of, make_corpus, make_images, make_model, make_store

from captioning.batches.loader import Loader
from captioning.batches.packing import ImageBatch
from captioning.batches.vocabulary import END, SPECIAL, Vocabulary
from captioning.composers.planning.config import PlanConfig
from captioning.composers.planning.inventory import PlannerInventory, count_bindings
from captioning.composers.planning.planner import Planner
from captioning.composers.planning.planner_training import PlannerConfig, fit_planner
from captioning.composers.planning.search import PlannedSearch
from captioning.composers.rewriting.inventory import count_words
from captioning.decoding.beam import BeamSearch, WeightedPrior
from captioning.language.tokens import pieces

pruned_or_not = pytest.mark.parametrize("prune", [True, False])


@pruned_or_not
@torch.no_grad()
def test_decoding_against_the_prior_is_equation_16(prune):
    model, prior, images = make_model("updown", 6), make_model("prior", 6), make_images(words=6)
    every = [list(words) for length in (1, 2, 3) for words in product((3, 4, 5), repeat=length)]
    beams = BeamSearch(model, prune, WeightedPrior(prior, 0.9))(batch_of(images), 100, 3, keep=2)
    for image, found in zip(images, beams, strict=True):
        scores = [
            [plain.caption_score(m, image, [*words, END][:3]).item() for m in (model, prior)]
            for words in every
        ]
        best = sorted(zip(np.array(scores) @ [1, -0.9], every, strict=True), reverse=True)[:2]
        assert [words for words, *_ in found] == [words for _, words in best]
        assert [score for _, score, _ in found] == pytest.approx(
            [score for score, _ in best], abs=1e-4
        )


@pruned_or_not
@pytest.mark.parametrize("variant", ["analogy", "transformer"])
@torch.no_grad()
def test_a_guide_fixes_words_at_no_cost_and_a_free_one_changes_nothing(variant, prune):
    model, images = make_model(variant), make_images()
    allowed = torch.ones(3, 2, 2, 11, dtype=torch.bool)
    allowed[:, 1] = False
    allowed[:, 1, 0, [3, 4]] = allowed[[0, 1, 2], 1, 1, [5, 6, 7]] = True
    search = BeamSearch(model, prune)
    beams = search(batch_of(images), 3, 5, allowed=allowed)
    for index, (image, alone) in enumerate(
        zip(images, search(batch_of(images), 3, 5), strict=True)
    ):
        assert [words for words, *_ in beams[2 * index]] == [words for words, *_ in alone]
        for words, score, _ in beams[2 * index + 1]:
            targets = [*words, END][:5]
            steps = plain.log_probabilities(model, image, targets[:-1])
            opener = steps[0, [3, 4]].log_softmax(0)[[3, 4].index(words[0])]
            assert words[1] == 5 + index
            assert score == pytest.approx(
                (opener + steps[range(len(targets)), targets][2:].sum()).item(), abs=1e-4
            )


def test_bindings_are_read_off_the_parses(parser):
    texts = ["Two big dogs are running past a red car.", "A group of men riding bikes."]
    known = " ".join(texts).lower().replace(".", "").split()
    inventory, bindings = count_bindings(parser(texts), known, 1, 99)
    assert (inventory.subjects, inventory.openers) == ([["dogs"], ["men"]], [["two"], []])
    found = {
        (row, noun, *inventory.modifiers[modifier]) for row, noun, modifier in bindings.tolist()
    }
    assert found == {
        (0, 0, "big"),
        (0, 0, "running"),
        (0, 3, "red"),
        (0, 3),
        (1, 1),
        (1, 1, "riding"),
        (1, 2),
    }


BOUND = {
    "a man stands and a woman sits": ["man: stands", "woman: sits"],
    "a white bowl of soup": ["bowl: white", "soup: "],
    "a man and a woman ride bikes": ["man: ride", "woman: ride", "bikes: "],
    "a boy in a red t-shirt doesn't run": ["boy: ", "shirt: red"],
    "A dog lies there. It's black. Cats sit near.": ["dog: black lies", "cats: sit"],
}


@pytest.mark.parametrize("text", BOUND)
def test_each_word_is_bound_to_its_own_noun(parser, text):
    """For the planner and for the rewriting composer. The first noun of each case is its subject."""
    known, (parse,) = [piece for piece, _ in pieces(text)], parser([text])
    expected = [(noun, set(words.split())) for noun, words in (e.split(":") for e in BOUND[text])]

    inventory, bindings = count_bindings([parse], known, 1, 99)
    assert inventory.subjects == [[expected[0][0]]]
    planned = defaultdict(set)
    for _, noun, modifier in bindings.tolist():
        planned[noun].update(inventory.modifiers[modifier])
    assert list(planned.values()) == [words for _, words in expected]

    # The rewriting composer knows a verb only if it has seen its -ing form.
    others = ["people standing", "people sitting", "people riding", "people lying"]
    parses = [(0, parse), *((1, other) for other in parser(others))]
    words, said = count_words(parses, [*known, *" ".join(others).split()], (99, 99), 1)
    edited = {
        words.nouns[noun][0]: {words.modifiers[m][-1] for m in np.flatnonzero(bound)}
        for noun, bound in zip(said.noun[said.image == 0], said.bound, strict=False)
    }
    assert edited == dict(expected)
    (subject,) = said.noun[(said.image == 0) & (said.first == 1)]
    assert words.nouns[subject] == [expected[0][0]]


def test_the_planners_sums_by_hand():
    inventory = PlannerInventory(
        [["dog"]], 2, [[], [], ["black"], ["tan"]], [0, 1, 0, 0], [0, 1, 3, 3], [[]]
    )
    planner = Planner(inventory, WIDTH)
    planner.counts = torch.tensor([[5.0, 9, 0, 3.9], [1, 9, 0.1, 0.1]])
    # The nouns' tastes are (0, 1.95) and (0.1, 0.05): a cosine of 5^-½, and a weight of 0.04 + 0.001.
    black, tan = 0.1 * 0.041, 0.1 * 0.041 + 3.9 * 0.001
    assert planner.expected(0)[0, 2:].tolist() == pytest.approx(
        np.array([black, tan]) * 4 / (black + tan)
    )
    assert planner.expected(1)[0, 2:].tolist() == pytest.approx([0, 3.9])

    torch.nn.init.normal_(planner.words.weight)
    images = ImageBatch(torch.randn(1, 3, WIDTH), torch.tensor([[True, True, False]]))
    f, g = planner.words(torch.nn.functional.layer_norm(images.regions[0, :2], [WIDTH])).split(
        [2, 4], 1
    )
    joint = (f[:, :, None] + g[:, None]).logsumexp(0).flatten().log_softmax(0).view(2, 4)
    torch.testing.assert_close(planner.loss(images, torch.tensor([[0, 1, 2]])), -joint[1, 2])


def test_it_says_a_pair_that_no_training_caption_has_and_only_where_it_is_seen(tmp_path, parser):
    nouns, colours, rng = (
        ["dog", "cat", "bird"],
        ["black", "white", "orange"],
        np.random.default_rng(0),
    )
    pairs = [pair for pair in product(range(3), repeat=2) if pair != (0, 0)] * 8 + [(0, 0), (0, 1)]
    texts = [f"a {colours[c]} {nouns[n]} is sleeping" for n, c in pairs]
    features = [np.eye(WIDTH)[[n, 3 + c]].sum(0) + rng.normal(0, 0.1, (2, WIDTH)) for n, c in pairs]
    corpus = make_corpus([[text] for text in texts])
    vocabulary, train = Vocabulary([*SPECIAL, *corpus.spellings]), np.arange(len(pairs) - 2)
    loader = Loader(make_store(tmp_path / "store", features), corpus, vocabulary)
    config = PlannerConfig(min_count=2, epochs=20, batch_size=16, learning_rate=0.05)
    fit_planner(loader, train, parser(texts[:-2]), config, 0, torch.device("cpu")).write(
        tmp_path / "p"
    )
    planner, images = (
        Planner.read(tmp_path / "p", torch.device("cpu")),
        loader.images(np.array([64, 65])),
    )
    search = BeamSearch(make_model("updown", len(vocabulary)))

    def said(**plan):
        beams = PlannedSearch(search, planner, vocabulary, PlanConfig(**plan))(images, 2, 6, 5)
        assert all(len({tuple(found.words) for found in beam}) == 5 for beam in beams)
        return [[" ".join(vocabulary.decode(found.words[:4])) for found in beam] for beam in beams]

    assert [beam[0] for beam in said(lead=True)] == ["a black dog sleeping", "a white dog sleeping"]
    assert [beam[1] for beam in said()] == ["a black dog sleeping", "a white dog sleeping"]
    assert "a black dog sleeping" not in said(pair_weight=1)[0]
