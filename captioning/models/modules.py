"""Compositional neural module networks (CNM; Tian and Oh 2019): the three LSTMs, and the loss.

The paper does not number its equations. Here (3.1a) is the first one displayed in section 3.1.
Shapes: B images, M regions, R rows, N tokens, H hidden units, A attention units, O objects, V words.
`plain/modules.py` has the equations as printed, for one caption, a step at a time.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.base.errors import at_least, require
from captioning.batches.packing import ImageBatch, Layout, Packed
from captioning.models.base import Captioner, NetworkConfig, State, WordLists
from captioning.models.module_parts import AttributeModules, ModuleWeights, ObjectDetector
from captioning.models.recurrence import Dropout, Shared, attend, follow, gate_map

OBJECTS = "object"  # the name of the detector's word list; every other list is a module's

type Attribute = Literal["colour", "count", "size", "spatial", "semantic"]


@dataclass(frozen=True)
class ModulesOptions:
    objects: Literal["stacked", "noisy_or", "none"] = "stacked"
    attributes: list[Attribute] = field(
        default_factory=lambda: ["colour", "count", "size", "spatial", "semantic"]
    )
    # Adds modules, or replaces a module's words.
    word_lists: dict[str, list[str]] = field(default_factory=dict)
    object_words: int = 1000
    attribute_words: int = 200
    detector_epochs: int = 5
    vectors: Literal["learned", "spacy", "glove"] = "learned"
    vectors_from: str | None = None  # the name of a spaCy model, or a GloVe text file

    def __post_init__(self) -> None:
        at_least(1, self, "object_words", "attribute_words", "detector_epochs")
        require(all(self.word_lists.values()), "each of word_lists needs a word")


@dataclass(frozen=True)
class CnmMemory:
    regions: Tensor  # [B, M, H]
    mask: Tensor | None  # [B, M]
    keys: Tensor  # [B, M, A]
    mean_gates: Tensor  # [B, 4H]: the term of v̄ in the A-LSTM
    log_absent: Tensor | None  # [detectors, B, O]
    objects: Tensor | None  # [B, O]: P_I


class ObjectWeights(NamedTuple):
    gate: Shared
    vectors: Shared  # E_obj


class AttributeWeights(NamedTuple):
    initial: Shared  # the V-LSTM's output
    vectors: Shared  # E
    own: ModuleWeights


@dataclass(frozen=True)
class CnmWeights:
    """The matrices that every step uses."""

    attention: Shared
    query: Shared
    visual: Shared
    semantic: Shared
    objects: ObjectWeights | None
    modules: AttributeWeights | None


class CnmTables(NamedTuple):
    weights: CnmWeights
    word_gates: Tensor  # [V, 4H]: each word's term in the A-LSTM
    output: Shared


class Modules(Captioner[CnmMemory, CnmTables]):
    Options = ModulesOptions
    options: ModulesOptions
    needs_word_lists = True

    def __init__(
        self,
        network: NetworkConfig,
        words: int,
        width: int,
        options: ModulesOptions,
        lists: WordLists,
    ) -> None:
        super().__init__(network, words, width, options)
        self.lists = lists
        hidden, size = network.hidden, network.embedding
        self.dropout = Dropout(network.dropout)
        self.embedding = nn.Embedding(words, size).requires_grad_(options.vectors == "learned")
        nn.init.normal_(self.embedding.weight, std=0.4)  # the scale of GloVe's vectors
        self.project_region = nn.Linear(width, hidden)
        self.project_mean = nn.Linear(width, hidden)

        self.detector = self.attributes = None
        if options.objects != "none":
            stacked = options.objects == "stacked"
            self.detector = ObjectDetector(lists[OBJECTS], width, hidden, stacked)
            self.object_gate = nn.Linear(2 * hidden, len(lists[OBJECTS]))
            nn.init.ones_(self.object_gate.bias)  # start open, as a closed ReLU gets no gradient
        named = size * bool(self.detector)
        if modules := [listed for name, listed in lists.items() if name != OBJECTS]:
            self.attributes = AttributeModules(modules, 2 * hidden + named, network)

        self.attention_state = gate_map(2 * hidden, hidden)
        self.attention_mean = gate_map(hidden, hidden, bias=True)
        self.attention_word = gate_map(size, hidden)
        # (3.1a): W_v, W_o, W_b
        self.key = nn.Linear(hidden, network.attention)
        self.query = nn.Linear(hidden, network.attention, bias=False)
        self.score = nn.Linear(network.attention, 1, bias=False)
        self.visual = gate_map(3 * hidden, hidden, bias=True)
        self.semantic = gate_map(2 * hidden + named + size * bool(modules), hidden, bias=True)
        self.initial = nn.Linear(hidden, words)
        self.output = nn.Linear(hidden, words)

    def start_from(self, frequencies: Tensor) -> None:
        for layer in (self.initial, self.output):
            layer.bias.detach().copy_(frequencies.log())
        if self.detector:
            self.detector.start_from(frequencies)

    def begin_epoch(self, epoch: int) -> None:
        if self.detector:
            self.detector.requires_grad_(epoch < self.options.detector_epochs)

    def encode(self, images: ImageBatch) -> CnmMemory:
        features, mean = self.features(images)
        regions = self.dropout(self.project_region(features).relu_())
        mean_gates = self.attention_mean(self.dropout(self.project_mean(mean).relu_()))
        log_absent = objects = None
        if self.detector:
            log_absent = self.detector(images, mean)
            objects = -log_absent.sum(0).expm1()  # (3.2c)
        return CnmMemory(regions, images.mask, self.key(regions), mean_gates, log_absent, objects)

    def weights(self) -> CnmWeights:
        embedding, objects, modules = self.embedding.weight, None, None
        if self.detector:
            gate = Shared(self.object_gate.weight)
            objects = ObjectWeights(gate, Shared(embedding[self.detector.words].T))
        if self.attributes:
            own = self.attributes.shared(embedding)
            modules = AttributeWeights(Shared(self.initial.weight), Shared(embedding.T), own)
        layers = (self.attention_state, self.query, self.visual, self.semantic)
        attention, query, visual, semantic = (Shared(layer.weight) for layer in layers)
        return CnmWeights(attention, query, visual, semantic, objects, modules)

    def cell(
        self,
        weights: CnmWeights,
        memory: CnmMemory,
        layout: Layout,
        gates: Tensor,
        state: State | None,
    ) -> tuple[State, dict[str, Tensor]]:
        """Run the three LSTMs for one step. Return the new state, and the outputs that the losses use.

        `gates` is the sum of the word's and v̄'s terms in the A-LSTM.
        """
        zeros = gates.new_zeros(len(gates), self.network.hidden, dtype=torch.float32)
        ha, ca, hv, cv, hs, cs = state or (zeros,) * 6
        ha, ca = self.lstm(weights.attention(torch.cat([ha, hs], 1)).add_(gates), ca)
        query = weights.query(ha)
        alpha = attend(query, memory.keys, self.score.weight[0], memory.mask, layout)  # (3.1a)
        seen = layout.mix(alpha, memory.regions)  # (3.1b)
        gates = weights.visual(torch.cat([hv, ha, seen], 1)).add_(self.visual.bias)
        hv, cv = self.lstm(gates, cv)
        found, detected = {"regions": alpha, "visual": hv}, []
        if weights.objects and memory.objects is not None:
            gate, vectors = weights.objects
            opened = gate(torch.cat([hs, seen], 1)).add_(self.object_gate.bias).relu_()
            detected.append(vectors(opened * memory.objects[layout.image]))  # (3.2d), w^obj
        if weights.modules and self.attributes:
            initial, vectors, own = weights.modules
            found["initial"] = initial(self.dropout(hv)).add_(self.initial.bias)
            estimate = vectors(found["initial"].softmax(1))  # w^init
            inputs = torch.cat([seen, hs, *detected], 1)
            composed, found["log_p"], found["log_alpha"] = self.attributes(
                own, inputs, hs, estimate
            )
            detected.append(composed)
        gates = weights.semantic(torch.cat([hs, hv, *detected], 1)).add_(self.semantic.bias)
        hs, cs = self.lstm(gates, cs)
        return (ha, ca, hv, cv, hs, cs), found | {"semantic": hs}

    def unroll(self, memory: CnmMemory, captions: Packed) -> dict[str, Tensor]:
        weights, steps = self.weights(), []
        inputs = self.attention_word(self.dropout(self.embedding(captions.inputs)))
        inputs = inputs + memory.mean_gates.index_select(0, captions.tokens.image)
        state: State | None = None
        for gates in inputs.split(captions.sizes):
            state = state and tuple(part[: len(gates)] for part in state)
            state, found = self.cell(weights, memory, captions.rows[: len(gates)], gates, state)
            steps.append(found)
        return {name: torch.cat([found[name] for found in steps]) for name in steps[0]}

    def predict(self, memory: CnmMemory, captions: Packed) -> Tensor:
        logits: Tensor = self.output(self.dropout(self.unroll(memory, captions)["semantic"]))
        return logits

    def loss(self, images: ImageBatch, captions: Packed, sampling: float = 0) -> Tensor:
        """Return loss (3.4e), summed over the captions and divided by the number of tokens."""
        memory, targets = self.encode(images), captions.targets
        found = self.unroll(memory, captions)
        final = self.output(self.dropout(found["semantic"]))
        initial = (
            found["initial"] if self.attributes else self.initial(self.dropout(found["visual"]))
        )
        terms = [
            F.cross_entropy(x, targets, reduction="sum")
            for x in (initial.float(), captions.biased(final))
        ]  # (3.4a)
        if (
            self.detector
            and memory.log_absent is not None
            and self.detector.regions.weight.requires_grad
        ):
            terms.append(self.detector.loss(memory.log_absent, captions, self.words))
        if self.attributes:
            terms.append(self.attributes.loss(found["log_p"], found["log_alpha"], targets))
        return torch.stack(terms).sum() / len(targets)

    def attention(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        found = self.unroll(self.encode(images), captions)
        modules = {"modules": found["log_alpha"].exp()} if self.attributes else {}
        return {"regions": found["regions"], **modules}

    def probe(self, images: ImageBatch, captions: Packed) -> dict[str, Tensor]:
        """Check the modules at each token that is an attribute word.

        Return whether the word's module gets the most attention, and whether that module ranks the
        word first.
        """
        if not self.attributes:
            return {}
        found = self.unroll(self.encode(images), captions)
        token, module, word = (self.attributes.words == captions.targets[:, None, None]).nonzero().T
        return {
            "module_chosen": found["log_alpha"][token].argmax(1) == module,
            "attribute_right": found["log_p"][token, module].argmax(1) == word,
        }

    def tables(self) -> CnmTables:
        word_gates = self.attention_word(self.embedding.weight)
        return CnmTables(self.weights(), word_gates, Shared(self.output.weight))

    def step(
        self,
        tables: CnmTables,
        memory: CnmMemory,
        layout: Layout,
        words: Tensor,
        state: State | None,
        parents: Tensor | None,
    ) -> tuple[Tensor, State]:
        weights, word_gates, output = tables
        state = state and tuple(follow(part, parents) for part in state)
        gates = word_gates.index_select(0, words) + memory.mean_gates.index_select(0, layout.image)
        state, found = self.cell(weights, memory, layout, gates, state)
        return output(found["semantic"]).add_(self.output.bias), state
