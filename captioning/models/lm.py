"""A causal language model that gets the image as a prefix, as in ClipCap (Mokady et al. 2021).

Shapes: B images, P prefix tokens, D the language model's hidden size.

In training, an image's prefix and all its captions are packed into one sequence. An attention mask
lets each caption see only the prefix and itself. So the prefix is computed once, and there is
almost no padding.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.base.errors import CaptioningError, at_least, require
from captioning.batches.packing import ImageBatch, Layout, Packed, pack, to_device
from captioning.batches.vocabulary import START, UNKNOWN
from captioning.language.subwords import (
    Subwords,
    commit_of,
    language_model,
    save_language_model,
    subwords,
)
from captioning.models.base import Captioner, NetworkConfig, State
from captioning.models.recurrence import follow
from captioning.models.word_predictor import summary

RIDGE = 1.0  # the ridge penalty, relative to the features' mean variance
COMMON = 0.01  # a token of this frequency gets half weight in the projector's fit
TINY = 1e-12


@dataclass(frozen=True)
class LmOptions:
    model: str = "HuggingFaceTB/SmolLM2-135M"  # a name on the Hub, or a folder
    revision: str | None = None  # a checkpoint records the commit that it was trained from
    tuning: Literal["frozen", "lora", "full"] = "lora"
    pretrained: bool = True  # if false, the same architecture starts from random weights
    prefix: int = 6  # the number of prefix tokens that represent the image
    rank: int = 16  # LoRA's rank

    def __post_init__(self) -> None:
        at_least(1, self, "prefix", "rank")
        require(self.pretrained or self.tuning == "full", "random weights need tuning: full")


class Projector(nn.Module):
    """A linear map from an image's pooled features to prefix embeddings, with entries of about 1."""

    middle: Tensor
    spread: Tensor

    def __init__(self, width: int, tokens: int, size: int) -> None:
        super().__init__()
        self.tokens, self.linear = tokens, nn.Linear(2 * width, tokens * size)
        self.register_buffer("middle", torch.zeros(2 * width))
        self.register_buffer("spread", torch.ones(()))

    def forward(self, images: ImageBatch) -> Tensor:
        # Scale the inputs to a norm of about 1. The fitted weights are then large compared with
        # Adam's steps, so early training does not erase the fit.
        prefix: Tensor = self.linear((summary(images) - self.middle) / self.spread)
        return prefix.view(len(prefix), self.tokens, -1)

    def _targets(self, captions: Packed, count: int, embeddings: Tensor) -> Tensor:
        """Return the regression targets [B, P × D] for the prefix.

        Each caption is cut into P parts. The target for prefix token p is the sum of the token
        embeddings in part p, averaged over the image's captions.
        """
        caption = torch.cat([torch.arange(size) for size in captions.sizes])
        step = torch.arange(len(captions.sizes)).repeat_interleave(torch.tensor(captions.sizes))
        image = captions.tokens.image
        place = image * self.tokens + step * self.tokens // caption.bincount()[caption]
        sums = embeddings.new_zeros(count * self.tokens, embeddings.shape[1])
        sums.index_add_(0, place, embeddings[captions.targets])
        return sums.view(count, -1) / image[step == 0].bincount(minlength=count)[:, None].clamp(1)

    @torch.no_grad()
    def fit(self, batches: Iterable[tuple[ImageBatch, Packed]], embeddings: Tensor) -> None:
        """Fit the projector by ridge regression on the CPU, so that the prefix resembles a caption.

        With a random projector, the language model takes epochs to start using the image.
        """
        inputs = len(self.middle)
        sums = torch.zeros(1 + inputs, 1 + inputs + self.linear.out_features, dtype=torch.float64)
        for images, captions in batches:
            seen = F.pad(summary(images), (1, 0), value=1).double()
            wanted = self._targets(captions, len(seen), embeddings)
            sums.addmm_(seen.T, torch.cat([seen, wanted], 1))
        means = sums[0, 1:] / sums[0, 0]
        covariances = sums[1:, 1:] / sums[0, 0] - means[:inputs, None] * means
        own, across = covariances[:, :inputs], covariances[:, inputs:]
        variance = own.trace().clamp(min=TINY)
        weight = torch.linalg.solve(own + RIDGE * variance / inputs * torch.eye(inputs), across)
        size = (own @ weight * weight).sum(0).mean().clamp(min=TINY).sqrt()
        self.middle.copy_(means[:inputs])
        self.spread.copy_(variance.sqrt())
        self.linear.weight.copy_(weight.T * variance.sqrt() / size)
        self.linear.bias.zero_()


def _keep_tokens(lm: Any, kept: list[int]) -> None:
    """Restrict the embeddings and the output layer to the `kept` tokens, in that order."""
    embedding, head = lm.get_input_embeddings(), lm.get_output_embeddings()
    tied = head.weight is embedding.weight
    embedding.weight, embedding.padding_idx = nn.Parameter(embedding.weight.detach()[kept]), None
    head.weight = embedding.weight if tied else nn.Parameter(head.weight.detach()[kept])
    if head.bias is not None:
        head.bias = nn.Parameter(head.bias.detach()[kept])


def _leave_out_of_checkpoints(lm: nn.Module) -> None:
    """Exclude the frozen weights from the state dict, since they can be loaded from the Hub."""
    weights = lm.named_parameters(remove_duplicate=False)
    frozen = {f"lm.{name}" for name, weight in weights if not weight.requires_grad}

    def drop(_: nn.Module, tensors: dict[str, Tensor], prefix: str, __: object) -> None:
        for name in frozen:
            del tensors[prefix.removesuffix("lm.") + name]

    def forgive(_: nn.Module, keys: Any) -> None:
        keys.missing_keys[:] = [name for name in keys.missing_keys if name not in frozen]

    lm.register_state_dict_post_hook(drop)
    lm.register_load_state_dict_post_hook(forgive)


def _sequences(tokens: Tensor) -> Tensor:
    """Return the index of the sequence that each image is packed into, given its count of `tokens`.

    A sequence holds two images: the longest goes with the shortest, and so on inwards.
    """
    place = tokens.argsort(stable=True).argsort()
    return torch.minimum(place, len(tokens) - 1 - place)


class Lm(Captioner[Tensor, None]):
    """The memory is the prefix [B, 1 + P, D]. The decoding state is every layer's key-value cache."""

    Options = LmOptions
    options: LmOptions
    brings_tokenizer = True
    closed = False  # even with random weights, since the tokenizer was trained on other text

    @classmethod
    def make_tokenizer(cls, options: LmOptions) -> Subwords:
        return subwords(options.model, options.revision)

    def __init__(self, network: NetworkConfig, words: int, width: int, options: LmOptions) -> None:
        commit = commit_of(options.model, options.revision)
        super().__init__(network, words, width, replace(options, revision=commit))
        lm = language_model(options.model, options.revision, options.pretrained)
        _keep_tokens(lm, self.make_tokenizer(options).kept)
        with torch.no_grad():
            embeddings = lm.get_input_embeddings()(torch.arange(words))
        self.scale: Tensor  # the embeddings' initial scale; stored, since they can change
        self.register_buffer("scale", embeddings.std())
        self.projector = Projector(width, options.prefix, embeddings.shape[1])
        if not options.pretrained:
            lm.get_output_embeddings().bias = nn.Parameter(torch.zeros(words))
        lm.requires_grad_(options.tuning == "full")
        if options.tuning == "lora":
            from peft import LoraConfig, inject_adapter_in_model

            transposed = any(type(module).__name__ == "Conv1D" for module in lm.modules())  # GPT-2
            lora = LoraConfig(
                r=options.rank,
                lora_alpha=2 * options.rank,
                target_modules="all-linear",
                fan_in_fan_out=transposed,
            )
            lm = inject_adapter_in_model(lora, lm)
        _leave_out_of_checkpoints(lm)
        self.lm = lm
        self._check_mask_and_cache()

    @torch.no_grad()
    def _check_mask_and_cache(self) -> None:
        """Refuse a language model that ignores the attention mask, position ids or key-value cache.

        Packing and cached decoding rely on all three. Recurrent models, for example, ignore them.
        """
        prefix = self.eval().encode(ImageBatch(torch.randn(1, 1, self.width)))
        inputs = torch.cat([prefix, self.embed(torch.tensor([[START, 6]]))], 1)
        alone = self.lm(inputs_embeds=inputs).logits[0, -1]
        try:
            packed = self.predict(prefix, pack([[3, 4, 5], [6, 7]], [0, 0], 1).captions)[3]
            stepped = self._continue(inputs[:, -1:], self._continue(inputs[:, :-1], ())[1])[0][0]
            same = all(torch.allclose(each, alone, 1e-2, 1e-2) for each in (packed, stepped))
        except (RuntimeError, TypeError, ValueError):
            same = False
        require(
            same,
            f"{self.options.model} cannot take several captions under one attention mask, or "
            "continue from cached keys: choose a transformer such as Llama, Qwen or GPT-2",
        )
        self.train()

    def embed(self, words: Tensor) -> Tensor:
        embedded: Tensor = self.lm.get_input_embeddings()(words)
        return embedded

    def start_from(self, frequencies: Tensor) -> None:
        if not self.options.pretrained:
            self.lm.get_output_embeddings().bias.detach().copy_(frequencies.log())

    def fit_start(self, frequencies: Tensor, batches: Iterable[tuple[ImageBatch, Packed]]) -> None:
        embeddings = self.embed(torch.arange(self.words, device=self.device)).detach().cpu()
        weights = (COMMON / (COMMON + frequencies)).float()
        shares = (frequencies * weights).float()
        usual = shares @ embeddings / shares.sum()
        self.projector.fit(batches, (embeddings - usual) * weights[:, None])

    def encode(self, images: ImageBatch) -> Tensor:
        # Pretrained models rely on the beginning-of-text token, so it comes first. Its id here is
        # UNKNOWN.
        seen = self.projector(images) * self.scale
        first = self.embed(torch.full((len(seen), 1), UNKNOWN, device=seen.device))
        return torch.cat([first, seen.to(first.dtype)], 1)

    def predict(self, memory: Tensor, captions: Packed) -> Tensor:
        count, length = memory.shape[:2]
        # For each token, with all prefix tokens first: its image, its caption (-1 for a prefix
        # token, which all captions share) and its position.
        image = np.r_[np.arange(count).repeat(length), captions.tokens.image.cpu().numpy()]
        caption = np.r_[np.full(count * length, -1), *map(np.arange, captions.sizes)]
        steps = np.arange(len(captions.sizes)).repeat(captions.sizes)
        position = np.r_[np.tile(np.arange(length), count), length + steps]
        sequence = _sequences(torch.from_numpy(np.bincount(image))).numpy()[image]
        layout = to_device(Layout.of(sequence, (count + 1) // 2), memory.device)
        images, owners, positions = (
            layout.spread(torch.from_numpy(each).to(memory.device), fill)
            for each, fill in ((image, -1), (caption, -1), (position, 0))
        )
        sees = (
            (images[:, :, None] == images[:, None])
            & ((owners[:, :, None] == owners[:, None]) | (owners[:, None] < 0))
            & (positions[:, :, None] >= positions[:, None])
        )
        inputs = torch.cat([memory.flatten(0, 1), self.embed(captions.inputs)])
        said, head = layout[count * length :], self.lm.get_output_embeddings()
        # Logits are needed neither at the prefixes nor at the padding.
        with head.register_forward_pre_hook(lambda _, given: said.collect(given[0])[None]):
            logits: Tensor = self.lm(
                inputs_embeds=layout.spread(inputs),
                attention_mask=torch.where(sees, 0, -torch.inf)[:, None].to(inputs.dtype),
                position_ids=positions,
                use_cache=False,
            ).logits
        return logits.squeeze(0)

    def tables(self) -> None:
        return None

    def _continue(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        """Feed `inputs` after the cached `state`. Return the last logits and the extended cache."""
        from transformers import DynamicCache

        cache = DynamicCache(list(zip(state[::2], state[1::2], strict=True)) or None)
        logits = self.lm(inputs_embeds=inputs, cache=cache, use_cache=True).logits
        layers: Any = cache.layers
        return logits[:, -1], tuple(part for own in layers for part in (own.keys, own.values))

    def step(
        self,
        tables: None,
        memory: Tensor,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        if state is not None:
            past = tuple(follow(part, parents) for part in state)
            return self._continue(self.embed(words[:, None]), past)
        start = self.embed(words.new_full((len(memory), 1), START))
        logits, state = self._continue(torch.cat([memory, start], 1), ())  # once for each image
        return follow(logits, layout.image), tuple(follow(part, layout.image) for part in state)

    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        raise CaptioningError("a language model does not show which regions it attends to")

    @classmethod
    def save_pretrained(cls, options: LmOptions, folder: Path) -> None:
        save_language_model(options.model, options.revision, options.pretrained, folder)

    @classmethod
    def options_for_folder(cls, options: LmOptions, folder: Path) -> LmOptions:
        return replace(options, model=str(folder), revision=None)
