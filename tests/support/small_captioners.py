"""Image-to-text models of transformers' own classes, tiny and with random weights."""

import torch
import transformers as hub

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
