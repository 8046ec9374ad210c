"""`device` reaches stanza, and a full GPU names what to lower."""

import pytest
import torch
from conftest import ROOT

from captioning.base.errors import CaptioningError
from captioning.base.exits import plain_errors
from captioning.base.placement import TO_LOWER, using_device
from captioning.base.textfiles import read_yaml
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig, Parser

FULL = "CUDA out of memory. Tried to allocate 2.00 GiB"


def test_stanza_is_given_the_workspaces_device(monkeypatch):
    given, config = [], ParseConfig("stanza")
    monkeypatch.setattr("stanza.Pipeline", lambda *_, **options: given.append(options["device"]))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    Parser(config)
    with using_device("cpu"):
        assert Parser(config).device == CachedParser(config).parser.device == "cpu"
    assert given == ["cuda", "cpu", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(CaptioningError, match=r"^device is cuda, but torch sees no GPU"):
        Parser(config, "cuda")


def test_a_full_gpu_names_the_parameter_even_under_another_error():
    with pytest.raises(SystemExit, match=r"memory\. Lower decode\.rows"), plain_errors("decode"):
        raise torch.OutOfMemoryError(FULL)
    with pytest.raises(SystemExit, match=r"Lower embed\.batch_size"), plain_errors("embed"):
        try:
            raise torch.OutOfMemoryError(FULL)
        except RuntimeError:
            raise CaptioningError("cannot load the weights") from None
    with pytest.raises(RuntimeError, match="shapes"), plain_errors("train"):
        raise RuntimeError("shapes cannot be multiplied")


def test_each_stage_that_takes_a_gpu_has_such_a_parameter():
    stages = read_yaml(ROOT / "dvc.yaml")["stages"]
    on_gpu = {name for name, stage in stages.items() if "meta" in stage}
    assert on_gpu - TO_LOWER.keys() <= {"prototypes", "outside"}  # whose batches are fixed
