"""`captioning run`: make a workspace for a data set, run the pipeline, and print the summary."""

import textwrap
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from captioning.base.errors import require
from captioning.commands import AddCommand, read_options
from captioning.commands.workspaces import add_data_options

if TYPE_CHECKING:
    from captioning.experiment.plan import Plan


def _say(*paragraphs: str) -> None:
    for text in paragraphs:
        print(textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False), flush=True)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _chosen(plan: "Plan") -> list[str]:
    """Describe the plan's held-out pairs, systems and features, in a line each."""
    from captioning.experiment.conditions import seeds_of
    from captioning.workspace.pairs import pair_splits

    params, seeds = plan.params, len(seeds_of(plan.params))
    pairs = [pair for split in pair_splits(params).values() for pair in split.pairs]
    systems = dict.fromkeys(row for split in params["splits"] for row in plan.rows(split))
    encoders = [stage.part.weights for stage in plan.of_kind("regions", "embed") if stage.part]
    return [
        f"Held-out pairs: {', '.join(pairs) or 'as in params.yaml'}.",
        f"Systems: {', '.join(systems)}, at {f'{seeds} seeds' if seeds > 1 else 'one seed'}.",
        f"Features: {', '.join(dict.fromkeys(encoders))}.",
    ]


def _workspace(args: Namespace) -> tuple[Path, list[str]]:
    """Create the workspace, or apply the options to an existing one. Return it, and notes to print."""
    from captioning.experiment.given_data import is_workspace
    from captioning.workspace.first_run import DataOptions, RunOptions, resume, start

    request = RunOptions(args.pairs, args.systems, args.seeds, args.anyway)
    options = (args.profile, args.images, args.features, args.lists, args.ablations)
    source = DataOptions(args.data, *options, read_options(args), args.channels, args.feature_index)
    if is_workspace(args.data):
        require(
            not args.out and source == DataOptions(args.data),
            f"{args.data} is a workspace, which takes only --pairs, --systems, --seeds and --anyway",
        )
        return args.data, resume(args.data, None, request)
    folder = args.out or source.usual_folder()
    return folder, (resume if is_workspace(folder) else start)(folder, source, request)


def _run(args: Namespace) -> None:
    from captioning.base.textfiles import read_text, read_yaml
    from captioning.store.layout import PARAMS, REPORTS
    from captioning.workspace.duration import forecast, stage_seconds
    from captioning.workspace.first_run import pictures_in, text_load_in
    from captioning.workspace.planning import plan_of
    from captioning.workspace.progress import run_pipeline

    require(
        find_spec("dvc") and find_spec("torch"),
        'this needs DVC and torch: in a clone of the project, run `pip install ".[pipeline]"`',
    )
    folder, notes = _workspace(args)
    plan, pictures = plan_of(folder, read_yaml(folder / PARAMS)), pictures_in(folder)
    load = text_load_in(folder)
    _say(*notes, *_chosen(plan), f"Workspace: {folder}", forecast(plan, pictures, load))
    run_pipeline(folder, stage_seconds(plan, pictures, load))
    report = folder / REPORTS / plan.params["profile"]
    for sentence in read_text(report / "summary.txt").splitlines():
        _say("", sentence)
    print(f"\nThe report: {report / 'README.md'}\nWith pictures: {report / 'report.html'}")


def register(command: AddCommand) -> None:
    run = command("run", _run, "hold pairs out of a data set, train on the rest, and report")
    add = run.add_argument
    add(
        "data",
        type=Path,
        metavar="DATA",
        help="a folder of pictures and captions, a caption file, or a workspace",
    )
    add("--out", type=Path, metavar="DIR", help="the workspace (default: DATA's name plus -run)")
    add(
        "--pairs",
        type=_names,
        default=[],
        help="the pairs or relations to hold out: black_dog,cat_on_bed (default: chosen from the data)",
    )
    add(
        "--systems",
        type=_names,
        default=[],
        help="the systems to train besides updown and updown_seen (default: "
        "analogy,composer_first,composer_learned,composer_mbr)",
    )
    add(
        "--seeds",
        type=int,
        metavar="N",
        help="how many seeds to train each model with (default: 1)",
    )
    add(
        "--anyway",
        action="store_true",
        help="train even if the data is too small for a reliable result",
    )
    add(
        "--profile",
        choices=("flickr8k", "coco"),
        help="use this profile's encoders and model sizes (default: flickr8k, with faster encoders)",
    )
    add_data_options(run)
