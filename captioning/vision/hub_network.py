"""Run a transformers image-to-text model, with the prompt and inputs that its family expects."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from PIL import Image

from captioning.base.errors import CaptioningError, require
from captioning.base.hub_logs import quiet_transformers
from captioning.base.protocol import MAX_SIDE, PROMPTS, Protocol
from captioning.vision.hub_checkpoint import Checkpoint, gist, load_model

CHAT_PROMPT = next(iter(PROMPTS.values()))
# Models that do many tasks, and the prompt that their makers give for a short caption.
TASK_PROMPTS = {
    "florence2": "<CAPTION>",
    "paligemma": "caption en",
    "instructblip": "A short image description:",
}
# The names that image processors use for the switch that cuts a picture into tiles.
TILING = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")
# A model's own generation settings that affect the search, and so are recorded with the captions.
PENALTIES = (
    "repetition_penalty",
    "no_repeat_ngram_size",
    "length_penalty",
    "early_stopping",
    "min_length",
    "min_new_tokens",
)
# Overrides the ways of sampling that a model's own settings may ask for.
PLAIN_SAMPLING = {"do_sample": True, "num_beams": 1, "temperature": 1.0, "top_k": 0, "top_p": 1.0}


class Sampling(NamedTuple):
    """Asks for so many captions by epsilon sampling, after those of the model's own search."""

    samples: int
    epsilon: float


@dataclass(frozen=True)
class HubSettings:
    """Everything that determines a caption, except the picture and `top`."""

    checkpoint: Checkpoint
    prompt: str | None
    max_tokens: int
    tiles: bool
    precision: str
    sampling: Sampling | None = None


@dataclass(frozen=True)
class HubCaptions:
    captions: list[str]  # best first
    cut: list[bool]  # for each caption, whether the token limit stopped it
    protocol: Protocol


def _listed(ids: int | list[int] | None) -> list[int | None]:
    return [*ids] if isinstance(ids, list) else [ids]


def _prompt_ids(inputs: Any) -> torch.Tensor | None:
    ids: torch.Tensor | None = inputs.get("decoder_input_ids", inputs.get("input_ids"))
    return ids


class HubNetwork:
    def __init__(self, request: HubSettings, device: torch.device) -> None:
        self.request, self.device, self.name = request, device, request.checkpoint.name
        self.dtype = torch.bfloat16 if request.precision == "bf16" else torch.float32
        try:
            with quiet_transformers():
                self.model = load_model(request.checkpoint, self.dtype).to(device).eval()
                self._load_processor(request.checkpoint.with_processor())
        except ModuleNotFoundError:
            raise  # the caller says which extra to install
        except (CaptioningError, ImportError) as error:
            raise CaptioningError(f"cannot load {self.name}: {error}") from None
        except Exception as error:  # each file format raises its own type of error
            raise CaptioningError(
                f"cannot load {self.name}: it must be an image-to-text model that transformers "
                f"knows, with no code of its own ({gist(error)})"
            ) from None
        self.family = self.model.config.model_type
        self.template = getattr(self.processor, "chat_template", None)
        self.prompt = self._prompt()
        self.switches = [key for key in TILING if hasattr(self.pixels, key)]
        self.options = {} if request.tiles else dict.fromkeys(self.switches, False)
        self.ends = self._end_tokens()
        for part in self.model.modules():
            if settings := getattr(part, "generation_config", None):
                settings.forced_eos_token_id = None  # or a truncated caption would look finished

    def _load_processor(self, source: Checkpoint) -> None:
        import transformers as hub

        self.processor = None
        if self.model.config.model_type == "vision-encoder-decoder":  # has no combined processor
            self.pixels = hub.AutoImageProcessor.from_pretrained(source.name, **source.where)
            self.tokenizer = hub.AutoTokenizer.from_pretrained(source.name, **source.where)
        else:
            self.processor = hub.AutoProcessor.from_pretrained(source.name, **source.where)
            self.pixels, self.tokenizer = self.processor.image_processor, self.processor.tokenizer
        self.tokenizer.padding_side = "left"  # pictures may take different numbers of tokens
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    def _prompt(self) -> str | None:
        given = self.request.prompt
        if given in PROMPTS:
            require(
                self.template or self.family == "instructblip",
                f"the prompt {given!r} is a request for a chat model, and {self.name} is none: "
                "leave the prompt out",
            )
            return PROMPTS[given]
        return given or (CHAT_PROMPT if self.template else TASK_PROMPTS.get(self.family))

    def _end_tokens(self) -> set[int | None]:
        """Collect the end and padding tokens, which each family stores in a different place."""
        ends = {*self.tokenizer.all_special_ids} - {self.tokenizer.unk_token_id}
        for source in (
            self.tokenizer,
            self.model.generation_config,
            self.model.config.get_text_config(decoder=True),
        ):
            for key in ("eos_token_id", "pad_token_id"):
                ends.update(_listed(getattr(source, key, None)))
        return ends

    def _beam(self, top: int) -> int:
        return max(top, self.model.generation_config.num_beams or 1)

    def protocol(self, top: int) -> Protocol:
        own, request = self.model.generation_config, self.request
        return {
            "prompt": self.prompt,
            "beam": self._beam(top),
            "sampling": request.sampling is not None,
            **(request.sampling._asdict() if request.sampling else {}),
            **{key: value for key in PENALTIES if (value := getattr(own, key, None)) is not None},
            "max_tokens": request.max_tokens,
            **({"tiles": request.tiles} if self.switches else {}),
            **({} if request.tiles else {"max_side": MAX_SIDE}),
            "precision": request.precision,
        }

    def prepare(self, image: Image.Image) -> Image.Image:
        if not self.request.tiles and max(image.size) > MAX_SIDE:
            image = image.copy()
            image.thumbnail((MAX_SIDE, MAX_SIDE))
        return image

    def _chat_inputs(self, images: list[Image.Image]) -> Any:
        assert self.processor
        text = {"type": "text", "text": self.prompt}
        return self.processor.apply_chat_template(
            [[{"role": "user", "content": [{"type": "image", "image": i}, text]}] for i in images],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True, **self.options},
            **({"enable_thinking": False} if "enable_thinking" in str(self.template) else {}),
        )

    def _processed(self, images: list[Image.Image]) -> Any:
        prompt = self.prompt
        if self.template:
            return self._chat_inputs(images)
        if self.processor is None:
            inputs = self.pixels(images, return_tensors="pt")
            if prompt:
                start = self.tokenizer(prompt, add_special_tokens=False)["input_ids"]
                inputs["decoder_input_ids"] = torch.tensor([start] * len(images))
            return inputs
        texts = {"text": [prompt] * len(images), "padding": True} if prompt else {}
        inputs = self.processor(images=images, return_tensors="pt", **texts, **self.options)
        inputs.pop("labels", None)  # PaliGemma's processor adds them, for training
        if prompt and self.family == "git":  # drop the end token that GIT's tokenizer adds
            inputs.update({key: inputs[key][:, :-1] for key in ("input_ids", "attention_mask")})
        return inputs

    def inputs(self, images: list[Image.Image]) -> Any:
        """Return the pictures and the prompt as the arguments of `generate`, on the model's device."""
        inputs = self._processed(images).to(self.device, dtype=self.dtype)
        self._require_picture(_prompt_ids(inputs))
        return inputs

    def _require_picture(self, asked: torch.Tensor | None) -> None:
        """Refuse a BLIP-2 prompt with no image placeholders, since the model would ignore the picture."""
        config = self.model.config
        if queries := getattr(config, "num_query_tokens", None):
            token = config.image_token_id
            require(
                token is not None and (asked is None or int((asked[0] == token).sum()) == queries),
                f"{self.name} would ignore the picture: its files were saved by an old "
                f"transformers, with no place for it in the prompt. Its processor needs "
                f"num_query_tokens of {queries}, and config.json an image_token_index that is the "
                "tokenizer's <image>. Take those files from the current base model",
            )

    def _text(self, tokens: torch.Tensor) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def _caption(self, tokens: torch.Tensor, asked: torch.Tensor | None) -> str:
        """Decode the output and remove the prompt. BLIP repeats the prompt with other special tokens."""
        if asked is None:
            return self._text(tokens)
        if torch.equal(tokens[: len(asked)], asked):
            return self._text(tokens[len(asked) :])
        return self._text(tokens).removeprefix(self._text(asked)).strip()

    def __call__(self, images: list[Image.Image], top: int) -> list[HubCaptions]:
        found = self._generate(images, top, top, do_sample=False, num_beams=self._beam(top))
        if not (sampling := self.request.sampling):
            return found
        how = PLAIN_SAMPLING | {"epsilon_cutoff": sampling.epsilon}
        for image, answer in zip(images, found, strict=True):
            # One picture at a time from the same seed, so that its samples depend on nothing else.
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
                torch.manual_seed(0)
                (drawn,) = self._generate([image], top, sampling.samples, **how)
            answer.captions.extend(drawn.captions)
            answer.cut.extend(drawn.cut)
        return found

    @torch.inference_mode()
    def _generate(
        self, images: list[Image.Image], top: int, count: int, **how: Any
    ) -> list[HubCaptions]:
        try:
            with quiet_transformers():
                inputs = self.inputs(images)
                asked = _prompt_ids(inputs)
                prompts = [None] * len(images) if asked is None else [*asked.to("cpu", copy=True)]
                written = self.model.generate(
                    **inputs,
                    max_new_tokens=self.request.max_tokens,
                    num_return_sequences=count,
                    return_dict_in_generate=False,
                    **how,
                )
        except CaptioningError:
            raise
        except torch.OutOfMemoryError:
            raise CaptioningError("the GPU is out of memory: lower the batch size") from None
        except (ValueError, TypeError, IndexError, AttributeError) as error:
            raise CaptioningError(
                f"{self.name} cannot caption with these settings: it may need a prompt in the "
                f"form that its model card gives, or fewer tokens ({gist(error)})"
            ) from None
        return [
            HubCaptions(
                [self._caption(tokens, prompt) for tokens in beam],
                [int(tokens[-1]) not in self.ends for tokens in beam],
                self.protocol(top),
            )
            for beam, prompt in zip(written.cpu().split(count), prompts, strict=True)
        ]
