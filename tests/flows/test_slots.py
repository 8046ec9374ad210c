"""The default number of stages on each GPU, with a stand-in for nvidia-smi."""

import pytest

from flows import slots

H100, A100, T4 = "81559, Default, NVIDIA H100", "40960, Default, NVIDIA A100", "15360, Default, T4"


@pytest.mark.parametrize(
    ("cards", "visible", "cores", "expected"),
    [
        ([H100], None, 16, 4),
        ([H100] * 4, None, 16, 2),
        ([A100], None, 16, 2),
        ([T4], None, 16, 1),
        ([H100, A100], "0", 16, 2),
        ([H100, A100], "GPU-0", 16, 4),
        ([H100], "MIG-0", 16, 1),
        (["81559, Exclusive_Process, NVIDIA H100"], None, 16, 1),
        (["[N/A], Default, NVIDIA GB10"], None, 16, 1),
        ([], None, 16, 1),
    ],
)
def test_slots_follow_the_gpus_memory_and_the_cores(
    tmp_path, monkeypatch, cards, visible, cores, expected
):
    lines = "".join(f"echo 'GPU-{number}abc, {card}'\n" for number, card in enumerate(cards))
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{lines}")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(slots, "cores", lambda: cores)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert slots.visible_gpus() == [f"GPU-{number}abc" for number in range(len(cards))]
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert slots.default_gpu_slots(slots.visible_gpus()) == expected
