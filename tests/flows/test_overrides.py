"""A flow's overrides: every documented key works as it is written, and a mistyped key is named."""

import re
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

import pytest
from conftest import ROOT
from ruamel.yaml import YAML

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_text, read_yaml
from captioning.experiment.params import OVERRIDDEN, Params, check_params
from captioning.models.registry import ARCHITECTURES, architecture
from flows.graph import find_key
from flows.overrides import apply, overridden

# Only what params.yaml must have, so that nearly every key is left to its default.
BARE = """
profile: bare
seed: 0
device: cpu
prepare: {dataset: scenes}
regions: {backend: grid}
embed: {backend: none}
prototypes: {retriever: vse}
splits: {NAME: {kind: standard}}
models: {NAME: {architecture: updown, systems: {NAME: {}}}}
variants: {NAME: {systems: {NAME: {}}}}
"""
# Where the keys of each table in docs/parameters.md go, by its first heading.
TABLES = {
    "Key": "",
    "Key of a model": "models.NAME.",
    "Key of a system": "models.NAME.systems.NAME.",
    "Key of a variant": "variants.NAME.",
    "Key of an external system, under `outside`": "outside.NAME.",
    "Key of a split": "splits.NAME.",
    "Architecture": "models.NAME.options.",
}


def keys_of(kind, prefix=""):
    """Every dotted key under a type of settings, with NAME for a name that the user chooses."""
    for name, hint in get_type_hints(kind).items():
        yield prefix + name
        arguments = get_args(hint)
        inner = f"{prefix}{name}.NAME." if str in arguments else f"{prefix}{name}."
        for section in filter(is_dataclass, (hint, *arguments)):
            if str in arguments:
                yield inner[:-1]
            yield from keys_of(section, inner)


def all_keys():
    keys = set(keys_of(Params))
    for section, kind in OVERRIDDEN.items():
        keys |= set(keys_of(kind, f"models.NAME.{section}."))
    for name in ARCHITECTURES:
        keys |= {f"models.NAME.options.{each.name}" for each in fields(architecture(name).Options)}
    return keys


def documented_keys():
    """The keys that head a row. In `a.b`, `.c`, the second key is `a.c`."""
    for table in re.findall(r"(?:^\|.*\n)+", read_text(ROOT / "docs/parameters.md"), re.MULTILINE):
        heading, _, *rows = ([c.strip() for c in row.split("|")[1:]] for row in table.splitlines())
        if heading[0] in TABLES:
            for row in rows:
                cell, key = row[heading[0] == "Architecture"], ""
                for word in re.findall(r"`([\w.]+)`", cell):
                    key = key.rpartition(".")[0] + word if word.startswith(".") else word
                    yield TABLES[heading[0]] + key


def test_every_documented_key_is_set_as_written_though_params_yaml_lacks_it():
    keys, documented = all_keys(), set(documented_keys())
    assert len(documented) > 100
    assert documented <= keys
    leaves = sorted(key for key in keys if not any(k.startswith(f"{key}.") for k in keys))
    changed = apply(YAML(typ="safe").load(BARE), [f"{key}={n}" for n, key in enumerate(leaves)])
    assert [find_key(changed, key) for key in leaves] == list(range(len(leaves)))


@pytest.fixture(scope="module")
def demo():
    return read_yaml(ROOT / "params.yaml")


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("train.beta1=0.8", 0.8),
        ("+train.epochs=3", 3),
        ("++train.learning_rate=5e-5", 5e-5),
        ("seeds=[0, 1]", [0, 1]),
        ("precision=bf16", "bf16"),
        ("profile=trial", "trial"),
        ("train.compose.swaps=0.5", 0.5),
        ("models.composer_learned.train.compose=null", None),
        ("models.updown.systems.updown.beams.standard=2", 2),
        ("models.updown.systems.composer.plan.lead=true", True),
        ("embed.open_clip.model=hf-hub:a/b", "hf-hub:a/b"),
        ("prepare.path=data/día 1, (old)/l'été", "data/día 1, (old)/l'été"),
        ("outside.ours.results=data/ours_{split}.json", "data/ours_{split}.json"),
        ("variants.half={systems: {updown: {}}}", {"systems": {"updown": {}}}),
    ],
)
def test_an_override_gives_valid_settings_with_its_value(demo, override, value):
    changed = overridden(demo, [override])
    assert find_key(changed, override.lstrip("+").partition("=")[0]) == value
    assert check_params(changed) != check_params(demo)


def test_entries_are_added_whole_or_with_a_plus_and_deleted_with_a_tilde(demo):
    systems = "models.analogy.systems"
    overrides = [f"{systems}.a={{}}", f"{systems}.a.beam=2", f"+{systems}.b.beam=3"]
    changed = overridden(demo, [*overrides, f"{systems}.b.rerank=vse", f"~{systems}.analogy_rank"])
    added = {"a": {"beam": 2}, "b": {"beam": 3, "rerank": "vse"}}
    assert find_key(changed, systems) == {"analogy": {"beam": 5}, **added}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("trian.epochs=2", "trian is not a setting; did you mean train?"),
        ("+train.epohcs=2", "train.epohcs is not a setting; did you mean epochs?"),
        ("train.compose.wrods=2", "train.compose.wrods is not a setting; did you mean words?"),
        ("models.updown.systems.composer.plan.plnas=2", "did you mean plans?"),
        ("models.analogy.options.poling=mean", "did you mean pooling?"),
        ("models.updown.systems.updwon.beam=2", "did you mean updown?"),
        ("splits.comon.kind=common", "did you mean common?"),
        ("seeds=0,1", 'seeds is "0,1"'),
        ("seeds=[0,", "cannot apply the override 'seeds=[0,'"),
        ("seed=${sead}", "'sead' not found"),
        ("train.epochs", "is not of the form KEY=VALUE"),
    ],
)
def test_a_wrong_override_is_named(demo, override, message):
    with pytest.raises(CaptioningError, match=re.escape(message)):
        overridden(demo, [override])


def test_an_override_reaches_one_key_though_an_anchor_shares_it():
    params = YAML(typ="safe").load("{a: &shared {size: 1}, b: *shared, c: 'at 10:00'}")
    changed = apply(params, ["a.size=2", "+d='hf-hub:a/b'"])
    assert changed == {"a": {"size": 2}, "b": {"size": 1}, "c": "at 10:00", "d": "hf-hub:a/b"}
