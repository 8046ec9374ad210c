"""Fine-tune a chat vision-language model with LoRA, and caption the test pictures.

A trainer for `outside.NAME.command`, which docs/extending.md describes. It uses only transformers
and PEFT, and COCO's JSON files.
"""

import json
import random
from argparse import ArgumentParser, Namespace
from itertools import batched
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import LoraConfig, get_peft_model
from PIL import Image, ImageOps

PROMPT = "Write a one-sentence caption for this image."
QUESTION = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
IGNORED = -100  # a label that the loss leaves out


def read(path: Path, folder: Path) -> list[tuple[Any, Path, list[str]]]:
    """Each image's id, file and captions."""
    coco = json.loads(path.read_text("utf-8"))
    captions: dict[Any, list[str]] = {image["id"]: [] for image in coco["images"]}
    for row in coco["annotations"]:
        captions[row["image_id"]].append(row["caption"])
    return [(i["id"], folder / i["file_name"], captions[i["id"]]) for i in coco["images"]]


def inputs(processor: Any, files: list[Path], texts: list[str], device: Any) -> Any:
    pictures = [[ImageOps.exif_transpose(Image.open(file)).convert("RGB")] for file in files]
    return processor(text=texts, images=pictures, padding=True, return_tensors="pt").to(device)


def train(model: Any, processor: Any, args: Namespace) -> None:
    images = read(args.data / "train.json", args.images)
    images = random.sample(images, min(len(images), args.pictures))
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], args.rate)
    asked = processor.apply_chat_template([QUESTION], add_generation_prompt=True)
    model.train()
    for step, some in enumerate(batched(images, args.batch_size), 1):
        answers = [[{"type": "text", "text": random.choice(texts)}] for _, _, texts in some]
        chats = [[QUESTION, {"role": "assistant", "content": answer}] for answer in answers]
        texts = list(map(processor.apply_chat_template, chats))
        batch = inputs(processor, [file for _, file, _ in some], texts, model.device)
        # Padding is on the left, so each answer is its row's last tokens. The loss covers only those.
        labels = batch["input_ids"].clone()
        for row, text in zip(labels, texts, strict=True):
            answer = len(processor.tokenizer.encode(text)) - len(processor.tokenizer.encode(asked))
            row[:-answer] = IGNORED
        loss = model(**batch, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step}: loss {loss.item():.3f}", flush=True)


@torch.inference_mode()
def caption(model: Any, processor: Any, args: Namespace) -> list[dict[str, Any]]:
    asked, results = processor.apply_chat_template([QUESTION], add_generation_prompt=True), []
    model.eval()
    for some in batched(read(args.data / "test_with_nouns.json", args.images), args.batch_size):
        batch = inputs(processor, [file for _, file, _ in some], [asked] * len(some), model.device)
        said = model.generate(**batch, max_new_tokens=args.max_tokens, do_sample=False)
        new = said[:, batch["input_ids"].shape[1] :]
        for (image, _, _), text in zip(some, processor.batch_decode(new, True), strict=True):
            results.append({"image_id": image, "caption": text.strip()})
    return results


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("data", "images", "results"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--pictures", type=int, default=10**9, help="train on at most so many")
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--rate", type=float, default=3e-4)
    parser.add_argument("--max-tokens", type=int, default=30)
    args = parser.parse_args()
    transformers.set_seed(args.seed)
    processor = transformers.AutoProcessor.from_pretrained(args.model, padding_side="left")
    processor.image_processor.do_image_splitting = False  # tiles are many times slower
    model = transformers.AutoModelForImageTextToText.from_pretrained(
        args.model, dtype=torch.float32, use_safetensors=True, use_kernels=False
    )
    # Adapt only the language model's attention, so that no gradient passes through the image encoder.
    lora = LoraConfig(r=16, lora_alpha=32, target_modules=r"(?!.*vision).*\.[qkvo]_proj")
    model = get_peft_model(model, lora).to("cuda" if torch.cuda.is_available() else "cpu")
    train(model, processor, args)
    args.results.write_text(json.dumps(caption(model, processor, args)), "utf-8")


if __name__ == "__main__":
    main()
