"""How SPICE's work is divided among runs of Java, with a stand-in for the jar."""

import json
import shutil
from collections import Counter

import pytest

from captioning.evaluation import spice
from captioning.evaluation.api import score_sources


def test_each_caption_is_parsed_once_and_each_case_scored_once(monkeypatch, capsys):
    parsed, scored, sizes = Counter(), Counter(), []

    def jar(_, arguments):
        """Like the jar, parse every occurrence of a caption that was not cached at the start."""
        items = json.loads(arguments[arguments.index("-cache") - 1].read_text())
        sizes.append(len(items))
        texts = [text for item in items for text in (*item["refs"], item["test"])]
        parsed.update([text for text in texts if text not in parsed])
        if "-out" in arguments:
            scored.update((item["test"], *item["refs"]) for item in items)
            for item in items:
                hit = {"f": float(item["test"] in item["refs"])}
                item["scores"] = dict.fromkeys(spice.CATEGORIES, hit)
            arguments[arguments.index("-out") + 1].write_text(json.dumps(items))

    monkeypatch.setattr(spice, "run_java", jar)
    monkeypatch.setattr(spice, "prepare_spice", lambda _: [])
    monkeypatch.setattr(spice, "PARSED_AT_ONCE", 4)
    monkeypatch.setattr(spice, "SCORED_AT_ONCE", 3)
    references = {"1": ["a dog runs", "the dog is brown"], "2": ["a cat sits", "the cat is grey"]}
    systems = {
        "right": {"1": "a dog runs", "2": "a cat sits"},
        "half": {"1": "a dog runs", "2": "a cat eats"},
        "wrong": {"1": "a dog eats", "2": "a cat eats"},
    }
    found = score_sources(systems, references, metrics="spice")
    assert [scores.estimates["SPICE"].value for scores in found] == pytest.approx([1, 0.5, 0])
    assert list(parsed.values()) == [1] * 6 and list(scored.values()) == [1] * 4
    assert sizes == [4, 2, 3, 1]
    shown = capsys.readouterr().err
    assert "SPICE: parse" in shown and "SPICE: score" in shown


def test_maven_gets_the_environments_java_if_the_system_has_none(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    monkeypatch.setattr(spice, "find_program", lambda _: str(tmp_path / "jvm/bin/java"))
    assert spice._maven_environment()["JAVA_HOME"] == str(tmp_path.resolve() / "jvm")
