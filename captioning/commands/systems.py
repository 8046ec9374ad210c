"""The commands `export` and `caption`."""

import shlex
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.protocol import PROMPTS
from captioning.commands import AddCommand, add_reading, given_options, hide_hub_bars, read_options

HUB = ("prompt", "max_tokens", "tiles", "batch_size", "precision", "revision", "search", "samples")
REQUEST, LIMITS = ("prompt", "max_tokens"), ("concurrency", "retries", "timeout")
# The options that a server has no use for, with the values that they have if they are not given.
NOT_SERVED = {"top": 1, "rerank": None, "explain": None, "trust_code": False, "device": "auto"} | {
    key: None for key in HUB if key not in REQUEST
}


def _export(args: Namespace) -> None:
    hide_hub_bars()
    from captioning.exported.writing import export

    split = export(args.workspace, args.system, args.out, args.split)
    print(f"Exported {args.system}, as trained on the split {split}. Next:")
    print(f"  captioning caption PICTURE --model {shlex.quote(str(args.out))}")


def _flags(keys: Iterable[str]) -> str:
    return ", ".join(f"--{key.replace('_', '-')}" for key in keys)


def _caption_served(args: Namespace) -> None:
    unusable = [key for key, default in NOT_SERVED.items() if getattr(args, key) != default]
    require(
        not unusable,
        f"{_flags(unusable)} cannot be used with --endpoint: the server runs the model, and gives "
        "one caption for each picture",
    )
    from captioning.exported.listed import list_named
    from captioning.exported.printing import print_captions
    from captioning.exported.served.captioner import ServedCaptioner
    from captioning.exported.served.client import Limits
    from captioning.exported.served.endpoint import Endpoint
    from captioning.exported.served.request import ChatRequest, parse_extra_body

    extra = {} if args.extra_body is None else parse_extra_body(args.extra_body)
    require(
        args.max_tokens is None or "max_tokens" not in extra,
        "--max-tokens and --extra-body both set max_tokens",
    )
    captioner = ServedCaptioner(
        Endpoint.checked(args.endpoint),
        ChatRequest(args.model, extra_body=extra, **given_options(args, REQUEST)),
        Limits(**given_options(args, LIMITS)),
    )
    print_captions(
        partial(captioner.captions, with_protocol=args.json),
        list_named(args.given, args.images, read_options(args)),
        as_json=args.json or args.plain_json,
        failure="got no answer. The same command asks again for those alone",
    )


def _caption(args: Namespace) -> None:
    if args.endpoint is not None:
        return _caption_served(args)
    for_server = given_options(args, (*LIMITS, "extra_body"))
    require(not for_server, f"{_flags(for_server)} can be used only with --endpoint")
    hide_hub_bars()
    from captioning.exported.listed import list_named

    require(  # `--explain *.jpg` must not write over a picture
        args.explain is None or args.explain.suffix.lower() in (".html", ".htm"),
        f"--explain takes the name of an .html file to write, not {args.explain}",
    )
    listed = list_named(args.given, args.images, read_options(args))
    from captioning.base.devices import tune_process
    from captioning.exported.hub_system import HubSystem, is_hub_model
    from captioning.exported.loaded import Exported
    from captioning.exported.output import OutputOptions, write_captions

    tune_process()
    options: Any = given_options(args, HUB)
    system = (
        HubSystem(args.model, args.device, **options)
        if is_hub_model(args.model, options)
        else Exported(Path(args.model), args.device, args.trust_code)
    )
    as_json = args.json or args.plain_json
    write_captions(
        system, listed, OutputOptions(args.top, args.rerank, as_json, args.json, args.explain)
    )


def register(command: AddCommand) -> None:
    add = command("export", _export, "write a trained system as one folder").add_argument
    add("system", metavar="SYSTEM", help="its name in params.yaml, such as analogy")
    add("out", type=Path, metavar="DIR", help="the folder to make")
    add("--split", metavar="NAME", help="the split it was trained on (default: the standard one)")
    add("--workspace", type=Path, default=Path(), metavar="DIR", help="(default: this folder)")

    caption = command(
        "caption", _caption, "caption pictures with a Hub model, a served model or an export"
    )
    add = caption.add_argument
    add(
        "given",
        type=Path,
        nargs="+",
        metavar="IMAGE",
        help="pictures and folders of them, or a caption file that names the pictures",
    )
    add(
        "--images",
        type=Path,
        metavar="DIR",
        help="where a caption file's pictures are (default: the file's own folder)",
    )
    add(
        "--model",
        required=True,
        help="the Hub name or folder of an image-to-text model or a PEFT adapter, or an export; "
        "with --endpoint, the server's name for the model",
    )
    add("--top", type=int, default=1, metavar="K", help="captions for each picture (default: 1)")
    add(
        "--rerank",
        action=BooleanOptionalAction,
        help="sort a wide beam by its match with the picture (default: as the system does)",
    )
    either = caption.add_mutually_exclusive_group().add_argument
    either("--json", action="store_true", help="print COCO results, which `captioning score` reads")
    either("--plain-json", action="store_true", help="the same, without the model's settings")
    add(
        "--explain",
        type=Path,
        metavar="OUT.html",
        help="write a page that shows how each caption was made, and each word's attention",
    )
    add("--trust-code", action="store_true", help="let the export run the code of its plug-ins")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: auto)")
    add_reading(caption)
    add = caption.add_argument_group("for a Hub model or a served model").add_argument
    stated = "; ".join(f'{name}, "{text}"' for name, text in PROMPTS.items())
    add(
        "--prompt",
        metavar="TEXT",
        help=f"any text, or the name of a stated prompt: {stated} (default: the first for a chat "
        "model, and for others their own captioning task)",
    )
    add("--max-tokens", type=int, metavar="N", help="the longest caption (default: 64)")
    add = caption.add_argument_group("for a served model").add_argument
    add(
        "--endpoint",
        metavar="URL",
        help="an OpenAI-compatible server, such as http://localhost:8000/v1. Its key, if it needs "
        "one, is read from OPENAI_API_KEY",
    )
    add("--concurrency", type=int, metavar="N", help="requests at a time (default: 4)")
    add("--retries", type=int, metavar="N", help="further tries of a failed request (default: 5)")
    add("--timeout", type=float, metavar="SECONDS", help="the wait for each try (default: 120)")
    add(
        "--extra-body",
        metavar="JSON",
        help="more fields for each request, such as '{\"seed\": 1}'. A null removes a field",
    )
    add = caption.add_argument_group("for a Hub model").add_argument
    add("--revision", metavar="REV", help="a commit, tag or branch on the Hub (default: main)")
    add(
        "--search",
        choices=("beam", "mbr"),
        help="mbr samples captions, and chooses the one that agrees best with the rest (default: beam)",
    )
    add("--samples", type=int, metavar="N", help="captions that mbr samples (default: 32)")
    add(
        "--tiles",
        action=BooleanOptionalAction,
        help="let the model cut each picture into tiles, which is many times slower (default: no)",
    )
    add("--batch-size", type=int, metavar="N", help="pictures at a time (default: 8)")
    add(
        "--precision",
        choices=("fp32", "bf16", "auto"),
        help="auto is bf16 where the processor has it (default: auto on a GPU, fp32 on a CPU)",
    )
