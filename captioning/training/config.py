"""The settings of cross-entropy training and of self-critical training."""

from dataclasses import dataclass, field, replace
from typing import Literal

from captioning.base.errors import at_least, fraction, require
from captioning.batches.lengths import PAPERS_DECODING, PAPERS_TRAINING

# The values of these keys when params.yaml omits them. None derives the limit from the training
# captions. `TrainConfig` has other defaults, 16 and 20, because that is what an omitted key means
# in stored settings files.
FOLLOW_DATA = {"max_words": None, "validation_max_words": None}


@dataclass(frozen=True)
class ComposeConfig:
    words: int = 200  # how many of the commonest content words the word predictor predicts
    min_count: int = 20
    swaps: float = 0.8  # the share of images whose captions get a word swapped

    def __post_init__(self) -> None:
        at_least(1, self, "words", "min_count")
        fraction(self, "swaps")


@dataclass(frozen=True)
class TrainConfig:
    epochs: int = 30
    images_per_batch: int = 10
    captions_per_image: int = 5
    max_words: int | None = PAPERS_TRAINING
    learning_rate: float = 5e-4
    optimizer: Literal["adam", "muon"] = "adam"
    beta1: float = 0.9  # Adam's, and Muon's momentum
    warm_up: int = 0  # the number of steps over which the learning rate rises from zero
    # The number of final steps over which it falls towards zero, or "all" of them.
    cool_down: int | Literal["all"] = 0
    decay: float = 0.8
    decay_every: int = 3
    decay_after: int = 0  # epochs at the full rate before the decay schedule starts
    clip: float = 0.1
    sampling_step: float = 0.05
    sampling_every: int = 5
    sampling_max: float = 0.25
    validation_images: int = 5000
    validation_beam: int = 1
    validation_max_words: int | None = PAPERS_DECODING
    compile: bool = False
    # "auto" uses CUDA graphs on a GPU, if the model supports them and they pass a check at start-up.
    graphs: bool | Literal["auto"] = "auto"
    processes: int = 1
    checkpoint_seconds: float = 300
    compose: ComposeConfig | None = None
    # Steps at which to store a snapshot of the weights.
    keep_steps: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        at_least(1, self, "epochs", "images_per_batch", "captions_per_image")
        at_least(1, self, "decay_every", "sampling_every", "validation_beam", "processes")
        at_least(1, self, *(key for key in FOLLOW_DATA if getattr(self, key) is not None))
        at_least(0, self, "warm_up", "decay_after", "checkpoint_seconds")
        if self.cool_down != "all":
            at_least(0, self, "cool_down")
        at_least(2, self, "validation_images")
        fraction(self, "decay", "sampling_step", "sampling_max")
        require(0 <= self.beta1 < 1, f"beta1 must be from 0 to below 1, not {self.beta1}")
        require(self.learning_rate > 0, "learning_rate must be above 0")
        require(not (self.graphs is True and self.compile), "turn on graphs or compile, not both")
        require(min(self.keep_steps, default=1) > 0, "keep_steps must be at least 1")
        require(self.clip > 0, "clip must be above 0")

    def rate(self, epoch: int) -> float:
        """Return the epoch's learning rate, before warm-up and cool-down are applied."""
        return self.learning_rate * self.decay ** (
            max(epoch - self.decay_after, 0) // self.decay_every
        )

    def ramp(self, step: int, steps: int) -> float:
        """Return the factor of warm-up and cool-down at `step`, which is counted from 1."""
        cooling = steps if self.cool_down == "all" else max(self.cool_down, 1)
        return min(step / max(self.warm_up, 1), (steps - step + 1) / cooling, 1)

    def sampling(self, epoch: int) -> float:
        """Return the epoch's probability of scheduled sampling."""
        return min(self.sampling_step * (epoch // self.sampling_every), self.sampling_max)


@dataclass(frozen=True)
class SelfCriticalConfig:
    epochs: int = 20
    learning_rate: float = 5e-5
    samples: int = 5
    # "others" is the mean reward of the image's other samples.
    baseline: Literal["greedy", "others"] = "greedy"

    def __post_init__(self) -> None:
        at_least(1, self, "epochs")
        at_least(2 if self.baseline == "others" else 1, self, "samples")
        require(self.learning_rate > 0, "learning_rate must be above 0")

    def schedule(self, train: TrainConfig) -> TrainConfig:
        """Return `train`'s settings, with this phase's epochs, and Adam at its constant rate."""
        own = replace(train, epochs=self.epochs, learning_rate=self.learning_rate)
        return replace(own, optimizer="adam", decay=1, warm_up=0, cool_down=0, keep_steps=[])
