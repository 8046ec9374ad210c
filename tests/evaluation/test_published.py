"""Against published scores and lists. Run with `-s` to see the figures that docs/metrics.md gives."""

import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Lock

import numpy as np
import pytest
from processes import PATIENCE
from scipy.stats import kendalltau

import captioning
from captioning.benchmark.concepts import PUBLISHED, Concepts
from captioning.benchmark.matching import Matcher
from captioning.datasets.published.flickr8k import read_flickr8k
from captioning.evaluation import api, overlap
from captioning.evaluation.files import read_references
from captioning.evaluation.graphs import f_scores
from captioning.evaluation.scores import Scores
from captioning.evaluation.sense import PairJudge
from captioning.language import lexicon
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.scene_graph import DIGITS, scene_graph

pytestmark = [pytest.mark.data, pytest.mark.xdist_group("published")]

BENCHMARKED = [
    f"split{n}_{name}.json" for n in (1, 2) for name in ("updown_beam5", "butr_reranked")
]
OVERLAPPING = [*BENCHMARKED, "fakecap.json", "karpathy_test_sparse.json"]


@pytest.fixture(scope="module")
def published(data):
    return json.loads((data / "systems/published.json").read_text())


@pytest.fixture(scope="module")
def references(data):
    return json.loads((data / "coco/captions_val2014.json").read_text())


@pytest.fixture(scope="module")
def overlap_scores(data, references):
    """Each file is scored as a user's is. METEOR's jar, which takes long to start, runs once for all."""

    def score(name):
        return captioning.score(
            data / "systems" / name, references, metrics="bleu,meteor,rouge,cider"
        )

    given, real = [], overlap.meteor_statistics
    together = Barrier(len(OVERLAPPING), lambda: rows.extend(real(given)), timeout=PATIENCE)
    rows, lock = [], Lock()

    def pooled(cases):
        with lock:
            first = len(given)
            given.extend(cases)
        together.wait()
        return np.array(rows[first : first + len(cases)])

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(OVERLAPPING)) as pool:
        patch.setattr(overlap, "meteor_statistics", pooled)
        return dict(zip(OVERLAPPING, pool.map(score, OVERLAPPING), strict=True))


@pytest.mark.parametrize("name", OVERLAPPING)
def test_overlap_scores_to_the_last_digit(overlap_scores, published, name):
    found = overlap_scores[name]
    expected = {
        key: value for key, value in published[name].items() if key not in ("SPICE", "pairs")
    }
    assert {key: round(found[key], 6 if name in BENCHMARKED else 3) for key in expected} == expected


@pytest.mark.parametrize("name", BENCHMARKED)
def test_recall(data, published, references, name, monkeypatch):
    if name != BENCHMARKED[0]:  # what is not published takes most of the time, so it runs once
        monkeypatch.setattr(api, "score_people", lambda *_: Scores(0, {}))
        monkeypatch.setattr(PairJudge, "__call__", lambda *_: {})
    pairs = published[name]["pairs"]
    found = captioning.score(data / "systems" / name, references, pairs=pairs, metrics="recall")
    expected = np.mean([counts["hits"] / counts["images"] for counts in pairs.values()])
    gaps = [found["pairs"][pair]["images"] / counts["images"] - 1 for pair, counts in pairs.items()]
    print(
        f"\n{name}: R@5 {found['R@5']:.4f}, published {expected:.4f}; "
        f"images {min(gaps):.3f} to {max(gaps):.3f}"
    )
    assert found["R@5"] == pytest.approx(expected, abs=0.005)
    assert max(map(abs, gaps)) <= 0.1
    adjectives = [pair.name for pair in Concepts().pairs(pairs) if pair.other.pos == "ADJ"]
    assert [found["pairs"][p]["hits"] for p in adjectives] == [pairs[p]["hits"] for p in adjectives]


@pytest.mark.exhaustive
def test_the_four_test_lists(data, references):
    concepts, captions = Concepts(), read_references(references)
    pairs = [pair for group in "1234" for pair in concepts.pairs(concepts.group(group))]
    counts = Matcher(pairs, CachedParser(ParseConfig()), "benchmark")(list(captions.values()))
    for group, columns in enumerate(np.split(counts, 4, axis=1), 1):
        lists = json.loads(
            (data / f"nikolaus/dataset_splits/dataset_splits_{group}.json").read_text()
        )
        ours, theirs = (
            set(np.array(list(captions))[columns.any(1)]),
            set(lists["test_images_split"]),
        )
        f1 = 2 * len(ours & theirs) / (len(ours) + len(theirs))
        print(f"\ngroup {group}: F1 {f1:.3f}")
        assert f1 >= 0.95


def test_the_concepts_are_the_benchmarks(data):
    paths, concepts = list((data / "nikolaus/synonyms").glob("*/*.json")), Concepts(PUBLISHED)
    assert len(paths) == 44
    for path in paths:
        matchable = filter(str.isalpha, json.loads(path.read_text()))
        assert concepts.concept(path.stem).synonyms == set(matchable)


def expert_rows(data):
    lines = (data / "spice/flickr8k_expert.jsonl").read_text().splitlines()
    return list(map(json.loads, lines)), read_references(data / "flickr8k/Flickr8k.token.txt")


def test_spice_on_a_sample_and_on_odd_captions(data, corenlp):
    """A whole published system takes minutes: docs/metrics.md has those figures."""
    rows, truths = expert_rows(data)
    rows = rows[:60]
    said = [
        *(row["caption"] for row in rows),
        "",
        "an extraordinarily enthusiastic photographer , " * 11,
    ]
    given = [*(truths[row["image"]] for row in rows), ["a dog"], ["a bus"]]
    found = captioning.score(
        [{"image_id": i, "caption": text} for i, text in enumerate(said)],
        [{"image_id": i, "caption": text} for i, texts in enumerate(given) for text in texts],
        metrics="spice",
        corenlp=corenlp,
    )
    assert found["SPICE"] == pytest.approx(sum(row["spice"] for row in rows) / len(said), abs=0.001)
    assert found["SPICE_object"] > found["SPICE"] > found["SPICE_relation"]
    assert {f"SPICE_{name}" for name in ("attribute", "colour", "count", "size")} <= found.keys()


def facts_of(texts):
    return {
        text: scene_graph(parse).facts for text, parse in CachedParser(ParseConfig())(texts).items()
    }


def test_graph_f_follows_spice_and_the_experts(data):
    rows, truths = expert_rows(data)
    facts = facts_of(text for row in rows for text in (row["caption"], *truths[row["image"]]))
    ours = [
        f_scores(facts[r["caption"]], [f for text in truths[r["image"]] for f in facts[text]])[0]
        for r in rows
    ]
    theirs, ratings = (
        [row["spice"] for row in rows],
        np.ravel([row["expert_ratings"] for row in rows]),
    )
    pearson = np.corrcoef(ours, theirs)[0, 1]
    tau, their_tau = (
        kendalltau(np.repeat(scores, 3), ratings, variant="c").statistic
        for scores in (ours, theirs)
    )
    print(f"\nPearson {pearson:.3f}; tau-c {tau:.3f}, SPICE's {their_tau:.3f}")
    assert pearson >= 0.85
    assert tau >= max(their_tau, 0.463)


def factual_facts(graph):
    """FACTUAL's triples as our facts: its nouns are inflected, and `is` marks an attribute."""

    def noun(phrase):
        *rest, last = phrase.split()
        return " ".join([*rest, lexicon.lemma(last, "NOUN", last)])

    for triple in re.findall(r"\((.*?)\)", graph):
        first, *rest = (part.strip() for part in triple.split(","))
        yield (noun(first),)
        if rest[:1] == ["is"]:
            yield noun(first), DIGITS.get(rest[-1], rest[-1])
        elif rest:
            yield from [(noun(rest[-1]),), (noun(first), " ".join(rest[:-1]), noun(rest[-1]))]


def test_scene_graphs_against_factual(data):
    with (data / "scene_graphs/factual_dev.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    facts = facts_of(row["caption"] for row in rows)
    scores = np.nanmean(
        [f_scores(facts[row["caption"]], factual_facts(row["scene_graph"])) for row in rows], 0
    )
    print(f"\nFACTUAL: all, objects, attributes, relations {scores[:4].round(3)}")
    assert scores[0] >= 0.6


def test_flickr8k(data):
    loaded = read_flickr8k(data / "flickr8k")
    parts = [example.part for example in loaded.examples]
    assert [parts.count(part) for part in ("train", "val", "test", None)] == [6000, 1000, 1000, 91]
    assert list(loaded.left_out.values()) == [["2258277193_586949ec62.jpg.1"]]
