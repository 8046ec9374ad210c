"""UpDown of ruotianluo/ImageCaptioning.pytorch, imported from a checkout that the user gives."""

import subprocess
import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from captioning.base.errors import require
from captioning.models.base import NetworkConfig
from captioning.models.updown import UpDown
from measure.inputs import MAX_WORDS, NETWORK, WIDTH, WORDS


def _import(checkout: Path, module: str) -> Any:
    """Import the peer's module under the package name `peer`, since its own is also `captioning`.

    The peer's `__init__` files are skipped, because they import every model.
    """
    sys.dont_write_bytecode = True
    for package in ("", "models", "modules", "utils"):
        name = f"peer.{package}".rstrip(".")
        sys.modules.setdefault(name, ModuleType(name)).__path__ = [
            str(checkout / "captioning" / package)
        ]
    return import_module(f"peer.{module}")


def _weights(ours: UpDown) -> dict[str, Tensor]:
    """Our weights under the peer's names, so that the two compute the same function."""

    def gates(*parts: Tensor) -> Tensor:  # torch's order is input, forget, candidate, output
        write, keep, show, candidate = torch.cat(parts, -1).chunk(4)
        return torch.cat([write, keep, candidate, show])

    from_h1, from_h2 = ours.bottom_state.weight.chunk(2, 1)
    weights = {
        "embed.0.weight": ours.embedding.weight,
        "core.att_lstm.weight_ih": gates(from_h2, ours.bottom_mean.weight, ours.bottom_word.weight),
        "core.att_lstm.weight_hh": gates(from_h1),
        "core.att_lstm.bias_ih": gates(ours.bottom_mean.bias),
        "core.lang_lstm.weight_ih": gates(ours.top_region.weight, ours.top_bottom.weight),
        "core.lang_lstm.weight_hh": gates(ours.top_state.weight),
        "core.lang_lstm.bias_ih": gates(ours.top_region.bias),
        "core.attention.h2att.weight": ours.query.weight,
        "core.attention.alpha_net.weight": ours.score.weight,
    }
    whole = {
        "fc_embed.0": ours.project_mean,
        "att_embed.0": ours.project_region,
        "ctx2att": ours.key,
    }
    for name, layer in {**whole, "logit": ours.output}.items():
        weights |= {f"{name}.weight": layer.weight, f"{name}.bias": layer.bias}
    return weights


def peer_updown(checkout: Path, network: NetworkConfig, words: int, width: int) -> Any:
    """Build the peer's UpDown, with its own initial weights."""
    source = checkout / "captioning/models/AttModel.py"
    require(source.is_file(), f"{checkout} is not a checkout of ImageCaptioning.pytorch")
    options = Namespace(
        vocab_size=words - 1,
        vocab={},
        input_encoding_size=network.embedding,
        rnn_size=network.hidden,
        att_hid_size=network.attention,
        drop_prob_lm=network.dropout,
        num_layers=2,
        max_length=20,
        fc_feat_size=width,
        att_feat_size=width,
    )
    return _import(checkout, "models.AttModel").UpDownModel(options)


def peer_loss(checkout: Path) -> Any:
    return _import(checkout, "modules.losses").LanguageModelCriterion()


def peer_commit(checkout: Path) -> str:
    command = ["git", "-C", str(checkout), "rev-parse", "--short", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


class Peer:
    def __init__(self, checkout: Path, ours: UpDown) -> None:
        self.model = peer_updown(checkout, NETWORK, WORDS, WIDTH).to(ours.device)
        zeros = {name: torch.zeros_like(value) for name, value in self.model.state_dict().items()}
        self.model.load_state_dict(zeros | _weights(ours))
        self.criterion, self.commit = peer_loss(checkout), peer_commit(checkout)
        self.optimizer = torch.optim.Adam(self.model.parameters(), 5e-4)

    @staticmethod
    def pad(captions: list[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
        """Labels and masks, as the peer's data loader makes them."""
        labels = torch.zeros(len(captions), MAX_WORDS + 2, dtype=torch.long)
        for row, words in zip(labels, captions, strict=True):
            row[1 : len(words) + 1] = torch.tensor(words)
        masks = torch.arange(MAX_WORDS + 2) < (labels > 0).sum(1, keepdim=True) + 2
        return labels.to(device), masks.float().to(device)

    def train_step(
        self, regions: Tensor, labels: Tensor, masks: Tensor, autocast: bool = False
    ) -> None:
        """One training step, as in the peer's `tools/train.py`."""
        self.model.train()
        self.optimizer.zero_grad()
        with torch.autocast(regions.device.type, torch.bfloat16, autocast):
            output = self.model(regions.mean(1), regions, labels[:, :-1], None)
        self.criterion(output, labels[:, 1:], masks[:, 1:]).backward()
        torch.nn.utils.clip_grad_value_(self.model.parameters(), 0.1)
        self.optimizer.step()

    @torch.no_grad()
    def beam(self, regions: Tensor, width: int) -> list[list[int]]:
        self.model.eval()
        options = {"beam_size": width, "sample_n": 1}
        best: list[list[int]] = self.model(
            regions.mean(1), regions, None, opt=options, mode="sample"
        )[0].tolist()
        return best
