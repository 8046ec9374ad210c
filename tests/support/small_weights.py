"""Small weights for the real detectron2, stanza, open_clip and transformers, made on the spot."""

import json

import torch
from safetensors.torch import save_file

from captioning.language.tokens import pieces
from captioning.vision.extractors.detector import build_detector, read_config

ZOO_CONFIGS = {
    "C4": "COCO-Detection/faster_rcnn_R_50_C4_1x.yaml",
    "FPN": "COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml",
}


def make_detector(folder, head):
    """The zoo's architecture, narrow, with random weights. Returns (config, weights)."""
    cfg = read_config(ZOO_CONFIGS[head])
    cfg.merge_from_list(
        [
            *("MODEL.RESNETS.STEM_OUT_CHANNELS", 8, "MODEL.RESNETS.RES2_OUT_CHANNELS", 8),
            *("MODEL.RESNETS.WIDTH_PER_GROUP", 2, "MODEL.FPN.OUT_CHANNELS", 8),
            *("MODEL.ROI_BOX_HEAD.FC_DIM", 64, "MODEL.ROI_HEADS.NUM_CLASSES", 3),
            *("MODEL.PIXEL_STD", [256.0] * 3, "INPUT.MIN_SIZE_TEST", 64, "INPUT.MAX_SIZE_TEST", 96),
        ]
    )
    torch.manual_seed(0)
    model = build_detector(cfg, torch.device("cpu"))
    for name, values in model.state_dict().items():
        if name.endswith("conv3.norm.weight"):  # or sixteen residual sums overflow fp16
            values *= 0.2
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(cfg.dump())
    torch.save({"model": model.state_dict()}, folder / "model.pth")
    return str(folder / "config.yaml"), str(folder / "model.pth")


def make_clip(folder):
    import open_clip

    config = {
        "embed_dim": 16,
        "quick_gelu": True,
        "vision_cfg": {
            "image_size": 32,
            "layers": 1,
            "width": 32,
            "head_width": 16,
            "patch_size": 8,
        },
        "text_cfg": {
            "context_length": 24,
            "vocab_size": 49408,
            "width": 16,
            "heads": 2,
            "layers": 1,
        },
    }
    torch.manual_seed(0)
    folder.mkdir(parents=True)
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    return f"local-dir:{folder}"


def make_backbone(folder, kind="vit"):
    import transformers as hub

    if kind == "vit":
        sizes = {
            "hidden_size": 16,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "patch_size": 8,
        }
        model = hub.Dinov2WithRegistersModel(hub.Dinov2WithRegistersConfig(**sizes, image_size=32))
    else:
        model = hub.ResNetModel(
            hub.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
        )
    model.save_pretrained(folder)
    hub.ViTImageProcessor().save_pretrained(folder)
    return str(folder)


def make_detr(folder):
    import transformers as hub

    backbone = hub.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], out_features=["stage2"]
    )
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
    config = hub.DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=6, num_labels=3, init_std=0.3, **sizes
    )
    torch.manual_seed(0)
    hub.DetrForObjectDetection(config).save_pretrained(folder)
    hub.DetrImageProcessor().save_pretrained(folder)
    return str(folder)


def make_dual(folder, kind, words):
    """`kind` is Siglip or CLIP."""
    import transformers as hub

    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    known = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    marks = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    text = {**sizes, **marks, "vocab_size": len(known), "max_position_embeddings": 16}
    vision = {**sizes, "image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    config = getattr(hub, f"{kind}Config")(text_config=text, vision_config=vision)
    square = {"height": 32, "width": 32}
    size = {"size": square} if kind == "Siglip" else {"size": 32, "crop_size": square}
    tokenizer = hub.BertTokenizer({word: number for number, word in enumerate(known)})
    pixels = getattr(hub, f"{kind}ImageProcessor")(**size)
    for part in (getattr(hub, f"{kind}Model")(config), pixels, tokenizer):
        part.save_pretrained(folder)
    return str(folder)


def make_stanza(folder, texts, parser):
    """Train stanza's tagger, lemmatizer and parser on our spaCy parses of `texts`."""
    from stanza.models import lemmatizer, tagger
    from stanza.models import parser as dependency_parser

    folder.mkdir(parents=True)
    treebank = folder / "treebank.conllu"
    with treebank.open("w") as file:
        for text, parse in zip(texts, parser(texts), strict=True):
            print(f"# text = {' '.join(piece for piece, _ in pieces(text))}", file=file)
            for i, t in enumerate(parse, 1):
                print(
                    i,
                    t.text,
                    t.lemma,
                    t.pos,
                    t.pos,
                    "_",
                    t.head + 1,
                    t.dep,
                    "_",
                    "_",
                    sep="\t",
                    file=file,
                )
            print(file=file)
    network = (
        "--lang en --no_pretrain --no_char "
        "--hidden_dim 32 --num_layers 1 --word_emb_dim 24 --word_cutoff 0 "
        "--tag_emb_dim 8 --deep_biaff_hidden_dim 32 --dropout 0 --word_dropout 0 --optim adam --lr 0.02 "
        "--max_steps 80 --eval_interval 40 --no_second_optim --augment_nopunct 0"
    )
    jobs = {
        "pos": (tagger, f"{network} --batch_size 50 --composite_deep_biaff_hidden_dim 8"),
        "lemma": (lemmatizer, "--dict_only"),
        "depparse": (
            dependency_parser,
            f"{network} --batch_size 400 --no_checkpoint --deep_biaff_output_dim 16",
        ),
    }
    for name, (program, options) in jobs.items():
        files = [
            "--train_file",
            treebank,
            "--eval_file",
            treebank,
            "--output_file",
            folder / "out.conllu",
        ]
        place = [
            "--save_dir",
            folder / "en" / name,
            "--save_name",
            "small.pt",
            "--shorthand",
            "en_small",
        ]
        program.main([*map(str, files + place), *options.split()])
    processors = dict.fromkeys(["tokenize", *jobs], "small")
    resources = {"lang_name": "English", "packages": {"default": processors}}
    resources |= {name: {"small": {}} for name in processors}
    (folder / "resources.json").write_text(json.dumps({"en": resources}))
    return str(folder)


def make_lm(folder, kind="Llama"):
    """A causal language model whose byte-level tokenizer cuts most words into several tokens."""
    import tokenizers
    import transformers as hub

    bytes_ = tokenizers.pre_tokenizers.ByteLevel
    merges = [
        ("Ġ", "a"),
        ("Ġ", "t"),
        ("Ġt", "h"),
        ("Ġth", "e"),
        ("o", "n"),
        ("Ġ", "on"),
        ("Ġ", "b"),
    ]
    merges += [("a", "t"), ("Ġ", "c"), ("i", "n"), ("in", "g"), ("Ġ", "s"), ("r", "e"), ("Ġ", "re")]
    known = ["<|end|>", *sorted(bytes_.alphabet()), *map("".join, merges)]
    own = tokenizers.Tokenizer(tokenizers.models.BPE({t: n for n, t in enumerate(known)}, merges))
    own.pre_tokenizer, own.decoder = bytes_(add_prefix_space=False), tokenizers.decoders.ByteLevel()
    sizes = {"vocab_size": len(known), "hidden_size": 16, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "bos_token_id": 0, "eos_token_id": 0}
    if kind == "Llama":
        sizes |= {"intermediate_size": 32, "num_key_value_heads": 1, "tie_word_embeddings": True}
    torch.manual_seed(0)
    config = getattr(hub, f"{kind}Config")(**sizes, initializer_range=0.3)
    hub.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    hub.PreTrainedTokenizerFast(tokenizer_object=own, eos_token="<|end|>").save_pretrained(folder)
    return str(folder)
