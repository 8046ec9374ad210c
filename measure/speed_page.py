"""Write `make bench`'s section of the report, and `speed_by_processor.json` (each CPU's last run)."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from captioning.base.files import write_json
from captioning.base.hardware import describe_hardware
from captioning.base.kernels import backend
from captioning.reporting.markdown import table
from measure.speed_report import record

SHOWN = "{ratio:.1f}× ({ours:.3g} s)"
METHOD = """\
### Method

`make bench PEER=DIR` runs both in one process, on the same inputs and weights, taking turns. Each
time is the median of {rounds} rounds or more, after one to warm up. Sizes: 1,000 units, 9,487 words,
36 × 2,048 regions, random weights. Both run under this project's allocator setting, which keeps
freed memory in the process.

- `train_step`: forward, loss, backward, clipping and Adam, on 10 images × 5 captions of COCO's
  lengths ({tokens:.0f} tokens), with dropout on and no scheduled sampling.
- `beam_5`, `beam_100`: seconds an image, in batches of 10 and 2 images. The end token is suppressed, so
  both take all 20 steps, and our early stop gains nothing. Our table of each word's gate inputs is
  made once for a model ({tables:.2f} s), outside the timing.
- `cider_reward`: 10 images × 6 captions against 5 references each, with n-gram frequencies from
  113,287 images counted beforehand. pycocoevalcap's scorer stands in for the peer's CIDEr-D.
- `rerank_100`: seconds a beam, to tokenize and encode 100 captions with OpenAI's CLIP ViT-B/32, with
  nothing cached. The peer is open_clip's `encode_text`. The five beams are a small UpDown's, for
  Flickr8k's validation pictures.
- `lm_step`: SmolLM2-135M with LoRA, on 10 images × 5 captions of those beams. The peer is a plain
  transformers loop with the same projector: a padded batch of single captions, each with its prefix.
- `analogy_step`: RAC with 3 prototypes an image. The peer has no RAC, so its column is its UpDown.

The *floor* is the time that our matrix products alone would take at the rate of one large product, by
the fastest back end in that precision ({peaks} GFLOP/s). The *limit* is the peer's time over that floor.
The peer runs as published: in fp32, by torch's default. Where the processor has bf16, rows for it
are added, with the peer's time under autocast beside them.

Every model's step is on a made-up batch from the loader, with its profile's optimizer and caption
lengths, and without scheduled sampling. The self-critical one draws 5 captions and a greedy one
for each image, from an untrained UpDown."""


@dataclass
class Measured:
    device: torch.device
    rounds: int
    peer_commit: str | None
    times: dict[str, dict[str, float]] = field(default_factory=dict)
    flops: dict[str, float] = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    same_captions: list[bool] = field(default_factory=list)
    peaks: dict[str, float] = field(default_factory=dict)  # FLOP/s of each back end
    models: dict[str, dict[str, float]] = field(default_factory=dict)  # by profile, then model

    def add(self, name: str, times: dict[str, float], flops: float = 0) -> None:
        self.times[name], self.flops[name] = times, flops
        if "bf16" in times:
            self.times[f"{name}_bf16"] = times | {"ours": times["bf16"]}
            self.flops[f"{name}_bf16"] = flops

    def peak(self, name: str) -> float:
        rough = name.endswith("_bf16")
        return max(rate for backend, rate in self.peaks.items() if (backend == "bf16") == rough)


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def _shown(value: float | None, form: str) -> str:
    return "–" if value is None else form.format(value)


def _checks(found: Measured) -> str:
    times = found.times
    lines = [
        f"A RAC step costs {times['analogy_step']['ours'] / times['train_step']['ours']:.2f} UpDown steps."
    ]
    if same := found.same_captions:
        lines.append(f"The best caption is the peer's for {sum(same)} of {len(same)} images.")
    if "reward_error" in found.notes:
        lines.append(f"The rewards differ by at most {found.notes['reward_error']:.0e}.")
    if "rerank_error" in found.notes:
        lines.append(f"CLIP's cosines differ by at most {found.notes['rerank_error']:.0e}.")
    lines.append(
        "Beams with a common parent share work, and how many do depends on the weights. With no sharing, "
        f"`beam_5` takes {times['beam_5']['unshared']:.3g} s "
        f"and `beam_100` {times['beam_100']['unshared']:.3g} s."
    )
    return "\n".join(f"- {line}" for line in lines)


def _models(found: Measured) -> str:
    rows = [
        [
            name,
            *(
                cell
                for times in found.models.values()
                for cell in (f"{times[name]:.3g} s", f"{times[name] / times['updown']:.1f}")
            ),
        ]
        for name in next(iter(found.models.values()))
    ]
    header = [cell for profile in found.models for cell in (f"At {profile}'s size", "UpDown steps")]
    return table(["A training step", *header], rows)


def _by_processor(results: dict[str, dict[str, Any]], path: Path) -> str:
    """Record this run in place of the last run on the same processor, and tabulate all processors."""
    own = {name: row for name, row in results.items() if row["peer"]}
    runs = json.loads(path.read_bytes()) if path.exists() else {}
    if own:
        name = f"{describe_hardware()}, {torch.backends.cpu.get_cpu_capability()}"
        runs = {name: own} | {other: run for other, run in runs.items() if other != name}
        write_json(path, runs)
    rows = [
        [name, *(SHOWN.format(**run[name]) if name in run else "–" for run in runs.values())]
        for name in sorted({name for run in runs.values() for name in run})
    ]
    return table(["Times the peer's speed", *runs], rows) if runs else ""


def write_speed(found: Measured, out: Path) -> str:
    results: dict[str, dict[str, Any]] = {}
    rows = []
    for name, times in sorted(found.times.items()):
        ours, peer = times["ours"], times.get("peer")
        autocast = {"peer_autocast": times.get("autocast")} if name.endswith("_bf16") else {}
        results[name] = {"ours": ours, "peer": peer, "ratio": _ratio(peer, ours), **autocast}
        floor = _ratio(found.flops[name], found.peak(name))
        beside = "".join(f" ({value:.3g} s under autocast)" for value in autocast.values() if value)
        rows.append(
            [
                name,
                _shown(ours, "{:.3g} s"),
                _shown(peer, "{:.3g} s") + beside,
                _shown(_ratio(peer, ours), "{:.1f}×"),
                _shown(floor, "{:.3g} s"),
                _shown(_ratio(peer, floor), "{:.1f}×"),
                _shown(_ratio(floor, ours), "{:.0%}"),
            ]
        )
    for profile, times in found.models.items():
        for name, seconds in times.items():
            results[f"{profile}_{name}_step"] = {"ours": seconds, "peer": None, "ratio": None}
    peer_name = "The peer was not given."
    if found.peer_commit is not None:
        commit = found.peer_commit or "an unknown commit"
        peer_name = f"The peer is ruotianluo/ImageCaptioning.pytorch at {commit}."
    setup = [describe_hardware(), f"torch {torch.__version__}"]
    if found.device.type == "cpu":
        setup.append(f"products by {backend()}")
    if "bf16" not in found.peaks:
        setup.append("no bf16 in hardware")
    peaks = ", ".join(f"{name}: {rate / 1e9:.0f}" for name, rate in found.peaks.items())
    blocks = [
        _by_processor(results, out / "speed_by_processor.json"),
        "Each column is the last run on that processor, with our seconds in brackets. MKL, which the "
        "peer uses, is slow on AMD's processors with AVX-512, so ratios are highest there.",
        "### The latest run",
        table(["Name", "Ours", "Peer", "Ratio", "Floor", "Limit", "Share of the limit"], rows),
        f"{'; '.join(setup)}. {peer_name}",
        _checks(found),
        _models(found),
        METHOD.format(**found.notes, rounds=found.rounds, peaks=peaks),
    ]
    return record(out, "Steps and searches", blocks, results)
