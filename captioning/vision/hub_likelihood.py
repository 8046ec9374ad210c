"""The likelihood of texts under a transformers captioner.

Each family takes its labels in another way, but all of them generate. So the text is forced through
`generate`, after the same prompt as for a caption, and the model's own logits are read at each step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, count
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from captioning.base.errors import CaptioningError, require
from captioning.base.hub_logs import quiet_transformers
from captioning.base.images import load_image
from captioning.vision.hub_checkpoint import gist
from captioning.vision.hub_network import HubNetwork


@dataclass(frozen=True)
class HubLikelihood:
    """A `diagnosis.contrast.Likelihood`."""

    network: HubNetwork
    pictures: Mapping[str, Path]
    batch_size: int

    def knows(self, word: str) -> bool:
        tokenizer = self.network.tokenizer
        return tokenizer.unk_token_id not in self._ids(word)

    def __call__(self, cases: Sequence[tuple[str, str]]) -> list[float]:
        found: list[float] = []
        with tqdm(None, "contrast", len(cases), unit="caption", delay=2, leave=False) as progress:
            for batch in batched(cases, self.batch_size):
                images = [self.network.prepare(load_image(self.pictures[i])) for i, _ in batch]
                found += self._batch(images, [text for _, text in batch])
                progress.update(len(batch))
        return found

    def _ids(self, text: str) -> list[int]:
        encoded = self.network.tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        return list(encoded["input_ids"])

    def _answer(self, text: str, prompt: Tensor | None) -> list[int]:
        """Tokenize the text as the model would write it: after "Assistant:", a space comes first."""
        tokenizer = self.network.tokenizer
        last = "" if prompt is None else tokenizer.decode(prompt[-1:], skip_special_tokens=True)
        if not last[-1:].strip():
            return self._ids(text)
        return self._ids(f"{last} {text}")[len(self._ids(last)) :]

    @torch.inference_mode()
    def _batch(self, images: list[Image.Image], texts: list[str]) -> list[float]:
        network, model = self.network, self.network.model
        with quiet_transformers():
            inputs = network.inputs(images)
        key = "decoder_input_ids" if model.config.is_encoder_decoder else "input_ids"
        prompts = inputs.get(key, [None] * len(texts))
        first = model.generation_config.forced_bos_token_id
        start = [] if first is None or key in inputs else [first]
        rows = [start + self._answer(*both) for both in zip(texts, prompts, strict=True)]
        lengths = torch.tensor(list(map(len, rows)), device=network.device)
        # A shorter text repeats its last token, which is not counted.
        longest = max(map(len, rows))
        targets = lengths.new_tensor([row + row[-1:] * (longest - len(row)) for row in rows])
        steps = count()

        def force(_: Tensor, scores: Tensor) -> Tensor:
            return torch.full_like(scores, -torch.inf).scatter(1, targets[:, [next(steps)]], 0)

        try:
            with quiet_transformers():
                written = model.generate(
                    **inputs,
                    logits_processor=[force],
                    max_new_tokens=longest,
                    do_sample=False,
                    num_beams=1,
                    output_logits=True,
                    return_dict_in_generate=True,
                )
        except torch.OutOfMemoryError:
            raise CaptioningError("the GPU is out of memory: lower the batch size") from None
        except (ValueError, TypeError, IndexError, AttributeError, RuntimeError) as error:
            raise CaptioningError(
                f"{network.name} cannot score {max(texts, key=len)!r:.80}, which may be too long "
                f"for it ({gist(error)})"
            ) from None
        require(len(written.logits) == longest, f"{network.name} ends within {texts[0]!r:.80}")
        losses = F.cross_entropy(torch.stack(written.logits, 2).float(), targets, reduction="none")
        counted = torch.arange(longest, device=network.device) < lengths[:, None]
        return (-(losses * counted).sum(1)).tolist()
