"""`speed.json` and `speed.md`."""

from dataclasses import dataclass, field
from pathlib import Path

import torch

from captioning.base.files import write_json
from captioning.base.hardware import describe_hardware
from captioning.reporting.markdown import page, table

NAMES = ("train_step", "beam_5", "beam_100", "cider_reward", "analogy_step")
METHOD = """\
## Method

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
- `analogy_step`: RAC with 3 prototypes an image. The peer has no RAC, so its column is its UpDown.

The *floor* is the time that our matrix products alone would take at the rate of one large fp32
product on this machine ({peak:.0f} GFLOP/s). The *limit* is the peer's time over that floor."""


@dataclass
class Measured:
    device: torch.device
    rounds: int
    peer_commit: str | None
    times: dict[str, dict[str, float]] = field(default_factory=dict)
    flops: dict[str, float] = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    same_captions: list[bool] = field(default_factory=list)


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
    lines.append(
        "Beams with a common parent share work, and how many do depends on the weights. With no sharing, "
        f"`beam_5` takes {times['beam_5']['unshared']:.3g} s "
        f"and `beam_100` {times['beam_100']['unshared']:.3g} s."
    )
    return "\n".join(f"- {line}" for line in lines)


def write_speed(found: Measured, out: Path) -> str:
    results, rows = {}, []
    for name in NAMES:
        ours, peer = found.times[name]["ours"], found.times[name].get("peer")
        results[name] = {"ours": ours, "peer": peer, "ratio": _ratio(peer, ours)}
        floor = _ratio(found.flops.get(name), found.notes["peak"])
        seconds = [_shown(value, "{:.3g} s") for value in (ours, peer, floor)]
        ratios = [_shown(_ratio(peer, below), "{:.1f}×") for below in (ours, floor)]
        rows.append(
            [
                name,
                *seconds[:2],
                ratios[0],
                seconds[2],
                ratios[1],
                _shown(_ratio(floor, ours), "{:.0%}"),
            ]
        )
    peer_name = "The peer was not given."
    if found.peer_commit is not None:
        commit = found.peer_commit or "an unknown commit"
        peer_name = f"The peer is ruotianluo/ImageCaptioning.pytorch at {commit}."
    precision = (
        "ours in bf16 where the GPU has it, the peer in fp32"
        if found.device.type == "cuda"
        else "fp32"
    )
    text = page(
        "# Speed",
        table(["Name", "Ours", "Peer", "Ratio", "Floor", "Limit", "Share of the limit"], rows),
        f"{describe_hardware()}; torch {torch.__version__}; {precision}. {peer_name}",
        _checks(found),
        METHOD.format(**{**found.notes, "rounds": found.rounds, "peak": found.notes["peak"] / 1e9}),
    )
    write_json(out / "speed.json", results)
    (out / "speed.md").write_text(text, encoding="utf-8")
    return text
