"""Image-to-text models of transformers' own classes, tiny and with random weights."""

import copy

import numpy as np
import torch
import transformers as hub
from PIL import Image

KINDS = [
    "chat",
    "blip",
    "git",
    "encoder-decoder",
    "blip-2",
    "instructblip",
    "florence2",
    "paligemma",
]
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] a photo of dog cat black red runs sits on grass".split()
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "initializer_range": 0.5,  # so that pictures get different captions
}
VISION = {**SIZES, "image_size": 16, "patch_size": 8}
MARKS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
SQUARE = {"height": 16, "width": 16}
TEMPLATE = (
    "{% for m in messages %}{% for part in m.content %}"
    "{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}{% endfor %} a photo"
)


def _saying_words(model):
    """And no markers, which would leave its captions empty."""
    with torch.no_grad():
        weight = model.get_output_embeddings().weight
        weight[: WORDS.index("a")] = weight[len(WORDS) :] = 0
    return model


def _with_queries(kind, tokenizer, text):
    family = {"blip-2": "Blip2", "instructblip": "InstructBlip"}[kind]
    second = [copy.deepcopy(tokenizer)] if kind == "instructblip" else []
    pixels = hub.BlipImageProcessor(size=SQUARE)
    processor = getattr(hub, f"{family}Processor")(pixels, tokenizer, *second, num_query_tokens=2)
    config = getattr(hub, f"{family}Config")(
        vision_config=VISION,
        qformer_config={**SIZES, "vocab_size": len(WORDS)},
        text_config={**text, "model_type": "llama", "vocab_size": len(tokenizer)},
        num_query_tokens=2,
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
        initializer_range=0.5,
    )
    return _saying_words(getattr(hub, f"{family}ForConditionalGeneration")(config)), [processor]


def _florence(numbers):
    tokenizer = hub.BertTokenizer(
        numbers,
        bos_token="[CLS]",
        eos_token="[SEP]",
        extra_special_tokens={"image_token": "<image>"},
        model_input_names=["input_ids", "attention_mask"],
    )
    pixels = hub.CLIPImageProcessor(size=SQUARE, do_center_crop=False)
    pixels.image_seq_length = 5
    vision = {"depths": [1], "embed_dim": [16], "num_heads": [2], "num_groups": [2]}
    vision |= {"patch_size": [8], "patch_stride": [8], "patch_padding": [0]}
    bart = {
        f"{half}_{key}": value
        for half in ("encoder", "decoder")
        for key, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 16}.items()
    }
    bart |= {"model_type": "bart", "d_model": 16, "init_std": 0.5, "vocab_size": len(tokenizer)}
    config = hub.Florence2Config(
        text_config={**bart, **MARKS, "decoder_start_token_id": 3},
        vision_config={**vision, "patch_prenorm": [False], "window_size": 2, "projection_dim": 16},
        image_token_id=tokenizer.image_token_id,
    )
    model = hub.Florence2ForConditionalGeneration(config)
    # As the published one has them.
    model.generation_config.update(num_beams=3, no_repeat_ngram_size=3, forced_eos_token_id=3)
    return model, [hub.Florence2Processor(pixels, tokenizer)]


def make_captioner(folder, kind):
    torch.manual_seed(0)
    numbers = {word: number for number, word in enumerate(WORDS)}
    tokenizer = hub.BertTokenizer(numbers, model_input_names=["input_ids", "attention_mask"])
    text = {**SIZES, **MARKS, "vocab_size": len(WORDS)}
    if kind == "blip":
        config = hub.BlipConfig(text_config={**text, "sep_token_id": 3}, vision_config=VISION)
        config.initializer_range = 0.5
        model = hub.BlipForConditionalGeneration(config)
        parts = [hub.BlipProcessor(hub.BlipImageProcessor(size=SQUARE), tokenizer)]
    elif kind == "git":
        model = hub.GitForCausalLM(hub.GitConfig(vision_config=VISION, **text))
        pixels = hub.CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=SQUARE)
        parts = [hub.GitProcessor(pixels, tokenizer)]
    elif kind in ("blip-2", "instructblip"):
        model, parts = _with_queries(kind, tokenizer, text)
    elif kind == "paligemma":
        tokenizer.add_special_tokens({"bos_token": "[CLS]", "eos_token": "[SEP]"})
        pixels = hub.SiglipImageProcessor(size=SQUARE)
        pixels.image_seq_length = 4
        parts = [hub.PaliGemmaProcessor(pixels, tokenizer)]
        language = {**text, "model_type": "gemma", "head_dim": 8, "num_key_value_heads": 1}
        config = hub.PaliGemmaConfig(
            vision_config={**VISION, "model_type": "siglip_vision_model", "vision_use_head": False},
            text_config={**language, "vocab_size": len(tokenizer), "tie_word_embeddings": False},
            image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
            projection_dim=16,
            hidden_size=16,
            tie_word_embeddings=False,
        )
        model = _saying_words(hub.PaliGemmaForConditionalGeneration(config))
    elif kind == "florence2":
        model, parts = _florence(numbers)
    elif kind == "encoder-decoder":
        config = hub.VisionEncoderDecoderConfig.from_encoder_decoder_configs(
            hub.ViTConfig(**VISION), hub.BertConfig(**text), decoder_start_token_id=2, **MARKS
        )
        model = hub.VisionEncoderDecoderModel(config)
        parts = [hub.ViTImageProcessor(size=SQUARE), tokenizer]
    else:  # a chat model that cuts pictures into tiles, as SmolVLM does
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
        pixels = hub.Idefics3ImageProcessor(
            size={"longest_edge": 32}, max_image_size={"longest_edge": 16}
        )
        parts = [hub.Idefics3Processor(pixels, tokenizer, image_seq_len=1, chat_template=TEMPLATE)]
        config = hub.Idefics3Config(
            vision_config=VISION,
            text_config={**text, "model_type": "llama", "vocab_size": len(tokenizer)},
            image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
            scale_factor=2,
            pad_token_id=0,
        )
        model = hub.Idefics3ForConditionalGeneration(config)
    for part in (model, *parts):
        part.save_pretrained(folder)
    return str(folder)


def make_pictures(folder):
    """Four pictures of different colours and heights."""
    folder.mkdir()
    for number in range(4):
        blobs = np.random.default_rng(number).integers(256, size=(2, 2, 3), dtype=np.uint8)
        Image.fromarray(blobs).resize((40, 40 - 8 * number)).save(folder / f"{number}.png")
    return sorted(folder.iterdir())
