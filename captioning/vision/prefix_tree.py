"""Run CLIP's text encoder without padding, and encode a prefix that texts share only once.

The encoder's attention is causal, so a token's state depends only on the tokens before it. The
texts are laid out as a tree, in which each node attends to its ancestors. The result equals
open_clip's `encode_text`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from captioning.base.devices import send

# Nodes in one forward pass. Attention is quadratic in this number, but small products are slow.
CPU_NODES, GPU_NODES = 320, 2048


@dataclass
class Tree:
    """A prefix tree of token sequences, with its nodes in depth-first order."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)  # each text's last node
    _path: list[int] = field(default_factory=list)  # the nodes of the last text

    def add(self, text: Sequence[int]) -> None:
        """Add a text, sharing its prefix with the previous text. So add texts in sorted order."""
        shared = 0
        for node, token in zip(self._path, text, strict=False):
            if self.tokens[node] != token:
                break
            shared += 1
        first = len(self.tokens)
        self.tokens += text[shared:]
        self.depths += range(shared, len(text))
        self._path[shared:] = range(first, len(self.tokens))
        self.ends.append(self._path[-1])

    def visible(self) -> Tensor:
        """The attention mask [nodes, nodes]: each node sees itself and its ancestors."""
        seen = np.eye(len(self.tokens), dtype=bool)
        latest: dict[int, int] = {}  # the last node at each depth
        for node, depth in enumerate(self.depths):
            latest[depth] = node
            if depth:
                seen[node] |= seen[latest[depth - 1]]
        return torch.from_numpy(seen)


def trees(texts: Sequence[Sequence[int]], nodes: int) -> Iterator[Tree]:
    """Divide the sorted texts into trees of similar size, each with about `nodes` nodes or fewer."""
    whole = Tree()
    for text in texts:
        whole.add(text)
    size = len(whole.tokens) / -(-len(whole.tokens) // nodes)
    tree, done = Tree(), 1
    for text, end in zip(texts, whole.ends, strict=True):
        tree.add(text)
        if end + 1 >= done * size:
            yield tree
            tree, done = Tree(), done + 1
    if tree.ends:
        yield tree


def is_causal(model: Any) -> bool:
    """Whether an open_clip model reads from left to right, and pools at the end token."""
    import open_clip

    return (
        type(model) is open_clip.CLIP
        and model.attn_mask is not None
        and model.text_pool_type == "argmax"
    )


def encode_text(model: Any, tokens: Tensor) -> Tensor:
    """Compute `model.encode_text(tokens)` for a causal model. `tokens` is on the CPU."""
    device = model.positional_embedding.device
    lengths = (tokens.argmax(1) + 1).tolist()  # the end token has the highest id
    texts = [row[:length] for row, length in zip(tokens.tolist(), lengths, strict=True)]
    order = sorted(range(len(texts)), key=texts.__getitem__)
    states = []
    for tree in trees([texts[i] for i in order], CPU_NODES if device.type == "cpu" else GPU_NODES):
        ids, depths, ends = (
            send(torch.tensor(each), device) for each in (tree.tokens, tree.depths, tree.ends)
        )
        x = model.token_embedding(ids) + model.positional_embedding[depths]
        states.append(model.transformer(x[None], attn_mask=send(tree.visible(), device))[0, ends])
    x = model.ln_final(torch.cat(states)[send(torch.tensor(order).argsort(), device)])
    if (projection := model.text_projection) is not None:
        x = projection(x) if isinstance(projection, torch.nn.Linear) else x @ projection
    vectors: Tensor = x
    return vectors
