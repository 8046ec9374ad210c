"""Any image-to-text model that transformers knows, with its captions kept in the user's cache.

Only safetensors are read, and none of the model's own code is run.
"""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from PIL import Image
from tqdm import tqdm

from captioning.base.devices import DeviceName, pick_device, precision_on
from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import digest, file_digest
from captioning.base.images import load_batches, load_image
from captioning.store.extracted import Extracted
from captioning.store.shards import Job

log = logging.getLogger(__name__)

CONFIG = "config.json"
PROMPT = "Describe this image."  # for a chat model that is given none
MAX_TOKENS, BATCH_SIZE, MAX_TOP = 64, 8, 100
KEPT_EVERY = 16  # pictures, or a batch if that is more
VERSION = 1  # of the cache's entries: raise it if the same request would give other captions
# What image processors call cutting a picture into tiles.
TILING = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")
READ = (".json", ".safetensors", ".txt", ".jinja", ".model")  # of the files in a model's folder

type Said = tuple[list[str], bool]  # best first, and whether the best ran into the limit


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and not Path(name).exists()


def model_revision(name: str) -> str:
    """What stands for the weights: a Hub model's commit, or a digest of a folder's files."""
    if not is_hub_name(name):
        require(
            Path(name, CONFIG).is_file(),
            f"{name} is neither a Hub name (owner/model) nor a folder with a {CONFIG}",
        )
        files = (file for file in Path(name).iterdir() if file.suffix in READ and file.is_file())
        return digest({file.name: file_digest(file) for file in files})
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, CONFIG)).parent.name
    except (OSError, ValueError) as error:
        raise CaptioningError(
            f"{name} is no folder here, and the Hub gave no model of that name ({_gist(error)})"
        ) from None


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


@dataclass(frozen=True)
class Request:
    """With the picture and `top`, all that decides a caption."""

    name: str
    revision: str
    prompt: str | None
    max_tokens: int
    tiles: bool
    precision: str


class Network:
    def __init__(self, request: Request, device: torch.device) -> None:
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # or the Hub is asked for one
        import transformers as hub

        self.request, self.device, name = request, device, request.name
        self.dtype = torch.bfloat16 if request.precision == "bf16" else torch.float32
        where: dict[str, Any] = {"trust_remote_code": False}
        if is_hub_name(name):
            where["revision"] = request.revision
        try:
            config = hub.AutoConfig.from_pretrained(name, **where)
            require(
                type(config) in hub.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
                f"its type is {config.model_type}, which writes no text about a picture",
            )
            model, report = hub.AutoModelForImageTextToText.from_pretrained(
                name, dtype=self.dtype, use_safetensors=True, output_loading_info=True, **where
            )
            # transformers would fill these at random. No captioner reads its encoder's pooler.
            missing = sorted(key for key in report["missing_keys"] if ".pooler." not in key)
            require(not missing, f"its weights lack {some(missing, 3)}")
            self.processor = None
            if config.model_type == "vision-encoder-decoder":  # has the two halves of one
                self.pixels = hub.AutoImageProcessor.from_pretrained(name, **where)
                self.tokenizer = hub.AutoTokenizer.from_pretrained(name, **where)
            else:
                self.processor = hub.AutoProcessor.from_pretrained(name, **where)
                self.pixels, self.tokenizer = (
                    self.processor.image_processor,
                    self.processor.tokenizer,
                )
        except Exception as error:  # each of its file formats has errors of its own
            raise CaptioningError(
                f"cannot load {name}: it must be an image-to-text model that transformers knows, "
                f"with safetensors weights and no code of its own ({_gist(error)})"
            ) from None
        self.model = model.to(device).eval()
        self.tokenizer.padding_side = "left"  # pictures may take different numbers of tokens
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.options = {k: False for k in TILING if not request.tiles and hasattr(self.pixels, k)}
        if not (request.tiles or self.options):
            log.warning("%s has no switch for tiles, so it sees pictures as it always does", name)

    def _inputs(self, images: list[Image.Image]) -> Any:
        prompt = self.request.prompt
        if self.processor is None:
            inputs = self.pixels(images, return_tensors="pt")
            if prompt:
                start = self.tokenizer(prompt, add_special_tokens=False)["input_ids"]
                inputs["decoder_input_ids"] = torch.tensor([start] * len(images))
            return inputs
        if template := self.processor.chat_template:
            text = {"type": "text", "text": prompt or PROMPT}
            return self.processor.apply_chat_template(
                [
                    [{"role": "user", "content": [{"type": "image", "image": i}, text]}]
                    for i in images
                ],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs={"padding": True, **self.options},
                **({"enable_thinking": False} if "enable_thinking" in str(template) else {}),
            )
        texts = {"text": [prompt] * len(images), "padding": True} if prompt else {}
        inputs = self.processor(images=images, return_tensors="pt", **texts, **self.options)
        if prompt and self.model.config.model_type == "git":  # its tokenizer ends the sentence
            inputs.update({key: inputs[key][:, :-1] for key in ("input_ids", "attention_mask")})
        return inputs

    def _text(self, tokens: torch.Tensor) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def _answer(self, tokens: torch.Tensor, asked: torch.Tensor | None) -> str:
        """Without the prompt, which most models repeat as it is, and BLIP with other markers."""
        if asked is None:
            return self._text(tokens)
        if torch.equal(tokens[: len(asked)], asked):
            return self._text(tokens[len(asked) :])
        return self._text(tokens).removeprefix(self._text(asked)).strip()

    @torch.inference_mode()
    def __call__(self, images: list[Image.Image], top: int) -> list[Said]:
        own = self.model.generation_config
        try:
            inputs = self._inputs(images).to(self.device, dtype=self.dtype)
            asked = inputs.get("decoder_input_ids", inputs.get("input_ids"))
            prompts = [None] * len(images) if asked is None else list(asked.to("cpu", copy=True))
            written = self.model.generate(
                **inputs,
                max_new_tokens=self.request.max_tokens,
                do_sample=False,
                num_beams=max(top, own.num_beams or 1),
                num_return_sequences=top,
                return_dict_in_generate=False,
            )
        except torch.OutOfMemoryError:
            raise CaptioningError("the GPU is out of memory: lower the batch size") from None
        except (ValueError, TypeError, IndexError, AttributeError) as error:
            raise CaptioningError(
                f"{self.request.name} cannot caption with these settings: it may need a prompt in "
                f"the form that its model card gives, or fewer tokens ({_gist(error)})"
            ) from None
        ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        marks = {*ends, own.pad_token_id, *self.tokenizer.all_special_ids}
        return [
            ([self._answer(tokens, prompt) for tokens in beam], int(beam[0, -1]) not in marks)
            for beam, prompt in zip(written.cpu().split(top), prompts, strict=True)
        ]


def _compute(top: int, size: int, network: Network, paths: Sequence[Path]) -> Iterator[list[Said]]:
    for images in load_batches(paths, lambda image: image, size):
        yield network(images, top)


def _table(rows: list[Said]) -> pa.Table:
    return pa.table({"captions": [row[0] for row in rows], "cut": [row[1] for row in rows]})


def _fault(path: Path) -> CaptioningError | None:
    try:
        load_image(path, at_least=1)
    except CaptioningError as error:
        return error
    return None


class HubCaptioner:
    """The weights are loaded only once a picture needs them. Its precision is that now in force."""

    def __init__(
        self,
        name: str,
        device: torch.device | DeviceName = "auto",
        prompt: str | None = None,
        max_tokens: int = MAX_TOKENS,
        tiles: bool = True,
        batch_size: int = BATCH_SIZE,
    ) -> None:
        for key, value in (("max_tokens", max_tokens), ("batch_size", batch_size)):
            require(
                isinstance(value, int) and value > 0, f"{key} must be at least 1, not {value!r}"
            )
        self.device = pick_device(device) if isinstance(device, str) else device
        self.batch_size, precision = batch_size, precision_on(self.device)
        self.request = Request(
            name, model_revision(name), prompt or None, max_tokens, tiles, precision
        )
        self._network: Network | None = None

    def load(self) -> Network:
        self._network = self._network or Network(self.request, self.device)
        return self._network

    def _checked(self, top: int) -> int:
        require(
            isinstance(top, int) and 1 <= top <= MAX_TOP,
            f"top must be from 1 to {MAX_TOP}, not {top!r}",
        )
        return top

    def _captions(self, said: Sequence[Said]) -> list[list[str]]:
        if cut := sum(is_cut for _, is_cut in said):
            most = self.request.max_tokens
            log.warning(
                "%d of %d captions were cut at the limit of %d tokens", cut, len(said), most
            )
        return [captions for captions, _ in said]

    def images(self, images: Sequence[Image.Image], top: int = 1) -> list[list[str]]:
        """For pictures that are in no file. These are not cached."""
        top, batches = self._checked(top), batched(images, self.batch_size)
        return self._captions([said for each in batches for said in self.load()(list(each), top)])

    def files(
        self,
        paths: Sequence[Path],
        digests: Sequence[str],
        top: int = 1,
        on_fault: Callable[[CaptioningError], None] | None = None,
    ) -> list[list[str]]:
        """With `on_fault`, a picture that cannot be read is reported to it, and gets no captions."""
        r = self.request
        job: Job[Network, Said] = Job(
            name="caption",
            unit="image",
            recipe=[VERSION, r.revision, r.prompt, r.max_tokens, r.tiles, r.precision, top],
            load=self.load if self._network else partial(Network, r, self.device),
            compute=partial(_compute, self._checked(top), self.batch_size),
            table=_table,
        )
        cache, broken = Extracted(job), set()
        new = [row for row, name in enumerate(digests) if name not in cache]
        with ThreadPoolExecutor(4) as pool:  # now, and not hours into the work
            faults = pool.map(_fault, (paths[row] for row in new))
            for fault, row in zip(tqdm(faults, "pictures", len(new), delay=2), new, strict=True):
                if fault and not on_fault:
                    raise fault
                if fault and on_fault:
                    on_fault(fault)
                    broken.add(row)
        good = [row for row in range(len(paths)) if row not in broken]
        names = [digests[row] for row in good]
        with redirect_stdout(sys.stderr):  # which is the command's result
            size = self.batch_size * max(1, KEPT_EVERY // self.batch_size)
            cache.fill([paths[row] for row in good], names, size)
        rows = cache.take(names).to_pylist() if names else []
        found = self._captions([(row["captions"], row["cut"]) for row in rows])
        by_row = dict(zip(good, found, strict=True))
        return [by_row.get(row, []) for row in range(len(paths))]


def caption_files(
    name: str,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName = "auto",
    prompt: str | None = None,
    top: int = 1,
    max_tokens: int = MAX_TOKENS,
    tiles: bool = True,
    batch_size: int = BATCH_SIZE,
) -> list[list[str]]:
    """Each picture's captions, best first. `digests` are those of the files' bytes."""
    return HubCaptioner(name, device, prompt, max_tokens, tiles, batch_size).files(
        paths, digests, top
    )
