"""Own concepts, and the pairs that are proposed for a data set."""

import json

import pytest
from ruamel.yaml import YAML

from captioning.base.errors import CaptioningError
from captioning.base.settings import load_settings
from captioning.benchmark.benchmark_rule import benchmark_wordings
from captioning.benchmark.concepts import Concepts
from captioning.benchmark.proposals import Census
from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.cli import main
from captioning.datasets.location import PrepareConfig
from captioning.datasets.own import read_own
from captioning.datasets.prepare import prepare
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig

SAID = [
    f"A {adjective} {noun} is {verb} in the park."
    for adjective in ("black", "white", "brown", "purple")
    for noun in ("dog", "goat", "puppy", "monkey", "elephant")
    for verb in ("running", "jumping", "swimming", "sleeping")
]
SAID[::9] = [f"{text[:-1]}, by a black wall and a white bench." for text in SAID[::9]]


@pytest.fixture
def captions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    rows = (f"{number}.jpg\t{text}\n" for number, text in enumerate(SAID * 5))
    (tmp_path / "data/captions.tsv").write_text("".join(rows))
    return "data/captions.tsv"


def test_what_is_proposed_can_be_pasted_and_has_the_counts_of_the_split(
    captions, tmp_path, parser, capsys
):
    command = ["pairs", captions, "--groups", "2", "--size", "3", "--min-test", "4"]
    main([*command, "--min-apart", "20"])
    settings, concepts = YAML(typ="safe").load_all(capsys.readouterr().out)
    (tmp_path / "data/concepts.yaml").write_text(json.dumps(concepts))
    splits = load_settings(dict[str, SplitConfig], settings["splits"], "splits")
    main([*command, "--min-apart", "20", "--json"])
    groups = json.loads(capsys.readouterr().out)["groups"]
    assert len(groups) == 2 and not groups[0]["pairs"].keys() & groups[1]["pairs"].keys()

    prepare(PrepareConfig("own", pictures=False), tmp_path)
    for number, group in enumerate(groups, 1):
        split = make_split("name", splits[f"common_{number}"], tmp_path, ParseConfig())
        assert all(len(split.part(part)) == group[part] for part in ("train", "val", "test"))
        assert group["val"] <= 0.3 * 320
        for name, pair in group["pairs"].items():
            counts = split.made_by["targets"][name]
            assert counts == {"train": 0, "val": pair["val"], "test": pair["test"]}
            assert pair["test"] >= 4 and min(pair["apart"].values()) >= 20

    with pytest.raises(SystemExit, match=r"no pair has 500 test images.*most frequent .*dog"):
        main(["pairs", captions, "--min-test", "500"])


def test_the_counts_are_the_splits_when_some_held_out_images_move_to_test(captions, tmp_path):
    config, parse = PrepareConfig("own", pictures=False), ParseConfig()
    examples = read_own(config).examples[::-1]
    census = Census(examples, CachedParser(parse), Concepts(), 20, validation=0.4)
    names = ["black_dog", "goat_jump", "white_monkey", "elephant_sleep"]
    group = census.group(census.concepts.pairs(names))
    prepare(config, tmp_path)
    split = make_split("name", SplitConfig("common", names, validation=0.4), tmp_path, parse)
    assert [(each["val"], each["test"]) for each in split.made_by["targets"].values()] == [
        (pair.val, pair.test) for pair in group.pairs
    ]


def test_pairs_and_synonyms_come_from_a_file(tmp_path, parser):
    path = tmp_path / "concepts.yaml"
    own = "animate: {Goat: [billy], dog: []}\ngroups: {farm: [black_goat, dog_jump]}\n"
    path.write_text(f"built_in: true\n{own}")
    config = SplitConfig("common", group="farm", concept_file=str(path))
    goat, dog = config.held_out()
    parses = list(parser(["Two black goats.", "A dog jumps.", "A puppy jumps."]))
    assert [bool(benchmark_wordings(parse, goat)) for parse in parses] == [True, False, False]
    assert [bool(benchmark_wordings(parse, dog)) for parse in parses] == [False, True, False]
    assert goat.noun.synonyms == {"goat", "billy"}
    path.write_text(own)
    assert [pair.other.synonyms for pair in config.held_out()] == [{"black"}, {"jump"}]
    assert len(SplitConfig("common", group=1).held_out()) == 6
    with pytest.raises(CaptioningError, match="not both"):
        SplitConfig("common", ["black_cat"], group=1)
