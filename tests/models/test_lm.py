"""The language model, through transformers and PEFT on small weights."""

import pytest
import torch
from small_weights import make_lm

from captioning.base.errors import CaptioningError
from captioning.batches.packing import ImageBatch, pack
from captioning.batches.vocabulary import END, START, UNKNOWN
from captioning.decoding.beam import BeamSearch, ban
from captioning.decoding.epsilon import epsilon_samples
from captioning.models.base import NetworkConfig
from captioning.models.checkpoint import read_model, write_model
from captioning.models.lm import Lm, LmOptions
from captioning.store.weights import read_weights

pytestmark = pytest.mark.xdist_group("lm")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    kinds = ("Llama", "GPT2", "Bloom")
    return {kind: make_lm(tmp_path_factory.mktemp(kind), kind) for kind in kinds}


def build(folder, **options):
    options = LmOptions(folder, prefix=2, rank=2, **options)
    model = Lm(NetworkConfig(), len(Lm.make_tokenizer(options)), 5, options)
    for weight in model.state_dict().values():  # half of LoRA's weights start at zero
        weight.add_(0.1 * torch.randn_like(weight))
    return model.eval()


def images():
    return ImageBatch(torch.randn(3, 4, 5), torch.arange(4) < torch.tensor([[4], [2], [3]]))


def test_words_survive_the_tokenizer(folders):
    tokenizer = Lm.make_tokenizer(LmOptions(folders["Llama"]))
    words = ["the", "cat", "'s", "2", "black-eyed", "can't"]
    tokens = tokenizer.encode(words)
    assert len(tokens) > len(words) and min(tokens) > UNKNOWN
    assert tokenizer.decode(tokens) == words
    assert tokenizer.encode(["café", "a"]) == [UNKNOWN, *tokenizer.encode(["a"])]


@pytest.mark.parametrize("kind", ["Llama", "GPT2"])
def test_packed_captions_get_what_each_would_alone(folders, kind):
    model, owners = build(folders[kind]), [2, 0, 0, 1, 2]
    targets = [[5, 6, END], [7, END], [8, 9, 10, 11, END], [END], [12, 5, END]]
    memory, (captions, source) = model.encode(images()), pack(targets, owners, 3)
    alone = []
    for image, words in zip(owners, targets, strict=True):
        inputs = torch.cat([memory[image], model.embed(torch.tensor([START, *words[:-1]]))])
        alone.append(model.lm(inputs_embeds=inputs[None]).logits[0, -len(words) :])
    found = model.predict(memory, captions)
    torch.testing.assert_close(found, torch.cat(alone)[source], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize("kind", ["Llama", "GPT2"])
def test_the_beam_scores_a_caption_as_training_does(folders, kind, prune):
    model, batch = build(folders[kind]), images()
    for image, beam in enumerate(BeamSearch(model, prune)(batch, 3, 4)):
        for words, score, _ in beam:
            captions = pack([[*words, END][:4]], [image], 3).captions
            chances = model.predict(model.encode(batch), captions).log_softmax(1)
            forced = chances.gather(1, captions.targets[:, None]).sum().item()
            assert score == pytest.approx(forced, abs=1e-3)


@pytest.mark.parametrize("kind", ["Llama", "GPT2"])
def test_a_sample_is_scored_as_in_training(folders, kind):
    model, batch = build(folders[kind]), images()
    lift = torch.zeros(model.words).index_fill(0, torch.tensor(END), 4)  # so that captions end
    model.lm.get_output_embeddings().register_forward_hook(lambda *given: given[2] + lift)
    samples = epsilon_samples(BeamSearch(model), batch, 6, 0, 8)
    assert all(samples)
    for image, own in enumerate(samples):
        for words, score, _ in own:
            captions = pack([[*words, END]], [image], 3).captions
            chances = ban(model.predict(model.encode(batch), captions).detach(), 1).log_softmax(1)
            forced = chances.gather(1, captions.targets[:, None]).sum().item()
            assert score == pytest.approx(forced, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "stored"),
    [
        ({"tuning": "frozen"}, set()),
        ({"tuning": "lora"}, {"lora"}),
        ({"tuning": "full"}, {"own"}),
        ({"tuning": "full", "pretrained": False}, {"own"}),
    ],
)
def test_a_checkpoint_has_what_is_trained_and_no_more(folders, tmp_path, options, stored):
    model, batch, path = build(folders["Llama"], **options), images(), tmp_path / "model"
    captions = pack([[5, 6, END]] * 3, range(3), 3).captions
    loss = model.backward(batch, captions)
    assert all(weight.grad.any() for weight in model.parameters() if weight.requires_grad)
    assert not model.lm.use_kernels  # which would come from the Hub
    write_model(path, model, "lm", {})
    names = [name for name in read_weights(path, "captioner")[0] if name.startswith("lm.")]
    assert {"lora" if "lora_" in name else "own" for name in names} == stored
    assert read_model(path, torch.device("cpu")).loss(batch, captions).item() == loss.item()


def test_what_cannot_work_is_refused(folders, tmp_path):
    with pytest.raises(CaptioningError, match="cannot take several captions under one"):
        build(folders["Bloom"])
    with pytest.raises(CaptioningError, match="cannot load the language model"):
        build(str(tmp_path))
    with pytest.raises(CaptioningError, match="random weights need tuning: full"):
        LmOptions(pretrained=False)


def test_the_fitted_prefix_reads_as_the_caption_of_a_new_picture(folders):
    model = build(folders["Llama"])
    looks, kinds = torch.randn(4, 1, 5), torch.arange(200) % 4
    # The first word follows the picture's kind, and the second its kind's parity.
    targets = [[10 + kind, 20 + kind % 2] for kind in kinds.tolist()]
    batches = [
        (
            ImageBatch(looks[kinds[part]] + 0.05 * torch.randn(100, 3, 5)),
            pack(targets[part], range(100), 100).captions,
        )
        for part in (slice(100), slice(100, 200))
    ]
    model.fit_start(torch.full((model.words,), 1 / model.words), iter(batches))
    prefix = model.encode(ImageBatch(looks))[:, 1:]
    for place, words, right in ((0, [10, 11, 12, 13], [0, 1, 2, 3]), (1, [20, 21], [0, 1, 0, 1])):
        meanings = model.embed(torch.tensor(words))
        assert (prefix[:, place] @ (meanings - meanings.mean(0)).T).argmax(1).tolist() == right
    assert prefix.std().item() == pytest.approx(model.scale.item(), rel=0.2)


def test_pictures_that_are_all_alike_give_a_finite_prefix(folders):
    model, alike = build(folders["Llama"]), ImageBatch(torch.randn(5).expand(3, 2, 5))
    captions = pack([[5, END], [6, END], [7, END]], range(3), 3).captions
    model.fit_start(torch.full((model.words,), 1 / model.words), [(alike, captions)])
    assert model.encode(alike).isfinite().all()


@pytest.mark.parametrize("pretrained", [True, False])
def test_only_random_weights_start_from_the_tokens_frequencies(folders, pretrained):
    model = build(folders["Llama"], tuning="full", pretrained=pretrained)
    frequencies = torch.full((model.words,), 1e-9).index_fill(0, torch.tensor(7), 1)
    model.start_from(frequencies)
    logits = model.predict(model.encode(images()), pack([[5, END]] * 3, range(3), 3).captions)
    assert (logits.softmax(1)[:, 7] > 0.99).all() != pretrained
