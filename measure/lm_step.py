"""A training step of `lm`, and a plain transformers loop that repeats the image for each caption."""

from functools import partial

import numpy as np
import torch
from peft import LoraConfig, get_peft_model

from captioning.batches.packing import ImageBatch, pack, to_device
from captioning.batches.vocabulary import END
from captioning.language.subwords import from_hub, language_model
from captioning.models.lm import Lm, LmOptions, Projector
from captioning.training.config import TrainConfig
from captioning.training.optimizer import Optimizer
from captioning.training.trainer import train_step
from measure.inputs import CAPTIONS, IMAGES
from measure.models import FLICKR8K
from measure.rerank import read_beams
from measure.timing import TimedJob

IGNORED = -100  # a label that transformers leaves out of the loss


def _plain_loop(options: LmOptions, regions: torch.Tensor, texts: list[str]) -> TimedJob:
    """`regions` has one row for each caption: the region features of that caption's image."""
    device = regions.device
    lora = LoraConfig(r=options.rank, lora_alpha=2 * options.rank, target_modules="all-linear")
    lm = get_peft_model(language_model(options.model, None), lora).to(device).train()
    projector = Projector(FLICKR8K.width, options.prefix, lm.config.hidden_size).to(device)
    tokenizer = from_hub("AutoTokenizer", options.model, None)
    tokenizer.pad_token = tokenizer.eos_token
    given = tokenizer([f": {text}." for text in texts], padding=True, return_tensors="pt")
    ids, real = given["input_ids"].to(device), given["attention_mask"].to(device)
    labels = torch.constant_pad_nd(ids.where(real == 1, IGNORED), (options.prefix, 0), IGNORED)
    mask = torch.constant_pad_nd(real, (options.prefix, 0), 1)
    learning = [p for p in (*lm.parameters(), *projector.parameters()) if p.requires_grad]
    optimizer = torch.optim.Adam(learning)

    def step() -> None:
        optimizer.zero_grad()
        inputs = torch.cat([projector(ImageBatch(regions)), lm.get_input_embeddings()(ids)], 1)
        lm(inputs_embeds=inputs, attention_mask=mask, labels=labels).loss.backward()
        optimizer.step()

    return step


def lm_jobs(device: torch.device) -> tuple[TimedJob, TimedJob]:
    options, config, rng = LmOptions(), TrainConfig(), np.random.default_rng(0)
    every, tokenizer = [text for beam in read_beams() for text in beam], Lm.make_tokenizer(options)
    texts = rng.choice(every, IMAGES * CAPTIONS, replace=False).tolist()
    regions = torch.randn(IMAGES, FLICKR8K.regions, FLICKR8K.width, device=device)
    owners = np.arange(IMAGES).repeat(CAPTIONS)
    packed = pack([[*tokenizer.encode(text.split()), END] for text in texts], owners, IMAGES)[0]
    model = Lm(FLICKR8K.network, len(tokenizer), FLICKR8K.width, options).to(device)
    batch = ImageBatch(regions), to_device(packed, device)
    ours = partial(train_step, model, Optimizer(model, config), *batch)
    return ours, _plain_loop(options, regions[owners], texts)
