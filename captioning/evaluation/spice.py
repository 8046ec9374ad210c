"""The official SPICE (Anderson et al. 2016): pycocoevalcap's jar, with CoreNLP 3.6.0."""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from captioning.base.downloads import cache_folder, cache_or_scratch
from captioning.base.errors import require
from captioning.base.files import file_digest
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.java import ADVICE, bundled, find_program, java_version, run_java
from captioning.evaluation.measures import Measure, mean
from captioning.evaluation.metric import Case, CaseMetric

log = logging.getLogger(__name__)

ARTIFACT = "edu.stanford.nlp:stanford-corenlp:3.6.0:jar"
PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
JARS = {
    "stanford-corenlp-3.6.0.jar": (
        ARTIFACT,
        "d341d5863276f55782c5ef73212222d6b3b48e02ae1951ab6de7618d28b12742",
    ),
    "stanford-corenlp-3.6.0-models.jar": (
        f"{ARTIFACT}:models",
        "d285157bd7887ee3018094b5dbae092e49088b023361ccdb550ee1daf9b2c9bd",
    ),
}
BY_HAND = (
    f"put {' and '.join(JARS)} (both in Stanford's stanford-corenlp-full-2015-12-09.zip) in a "
    "folder, and name it with --corenlp or evaluate.corenlp"
)
CATEGORIES = {
    "All": "SPICE",
    "Object": "SPICE_object",
    "Attribute": "SPICE_attribute",
    "Relation": "SPICE_relation",
    "Color": "SPICE_colour",
    "Cardinality": "SPICE_count",
    "Size": "SPICE_size",
}
LAST_JAVA = 14  # the jar needs the Nashorn engine, and reflection that later ones forbid

# The most captions to parse, and the most cases to score, in one run of Java. The jar holds all of
# a run's parses and scene graphs in memory, and reports no progress until it ends.
PARSED_AT_ONCE, SCORED_AT_ONCE = 10_000, 20_000


def _maven_environment() -> dict[str, str]:
    """Prefer the system's Java, which trusts the system's certificates; conda's has its own list."""
    variables, own = dict(os.environ), Path(sys.prefix)
    others = [folder for folder in os.get_exec_path() if not Path(folder).is_relative_to(own)]
    if java := shutil.which("java", path=os.pathsep.join(others)) or find_program("java"):
        variables["JAVA_HOME"] = str(Path(java).resolve().parents[1])
    return variables


def fetch_corenlp() -> Path:
    """Have Maven put the two jars into the user's cache, once."""
    folder = cache_folder("corenlp")
    with FileLock(folder / ".lock"):
        for name, (artifact, sha256) in JARS.items():
            if (folder / name).exists():
                continue
            maven = find_program("mvn")
            require(
                maven,
                "SPICE needs CoreNLP 3.6.0: install Maven to have it fetched (`make env` does), "
                f"or {BY_HAND}",
            )
            log.warning("fetching %s into %s (385 MB in all)", name, folder)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                options = [f"-Dartifact={artifact}", "-DoutputDirectory=."]
                command = [str(maven), "-B", "-q", PLUGIN, *options]
                done = subprocess.run(
                    command, cwd=scratch, env=_maven_environment(), capture_output=True, text=True
                )
                fetched = Path(scratch, name)
                require(
                    fetched.exists() and file_digest(fetched) == sha256,
                    f"Maven did not deliver {name}: {BY_HAND}.\n{(done.stdout + done.stderr)[:1500]}",
                )
                fetched.replace(folder / name)
    return folder


def prepare_spice(corenlp: str | None) -> list[Path]:
    """Check Java, download CoreNLP if needed, and return SPICE's class path."""
    version = java_version("SPICE")
    require(
        version <= LAST_JAVA,
        f"SPICE does not run on Java {version} ({find_program('java')}): {ADVICE}",
    )
    folder = fetch_corenlp() if corenlp is None else Path(corenlp).absolute()
    for name in JARS:
        require((folder / name).is_file(), f"there is no {name} in {folder}: {BY_HAND}")
    own = [bundled("spice", "spice-1.0.jar"), *sorted(bundled("spice", "lib").glob("*.jar"))]
    return [*(folder / name for name in JARS), *own]


def _run_jar(class_path: str, cases: Sequence[Case], scores: bool) -> list[Any]:
    """Parse the cases' captions into the jar's cache. With `scores`, also return each case's scores."""
    items = [{"image_id": i, "test": text, "refs": refs} for i, (text, refs) in enumerate(cases)]
    cache = cache_or_scratch("spice")
    with tempfile.TemporaryDirectory() as scratch, FileLock(cache.with_suffix(".lock")):
        given, scored = Path(scratch, "in.json"), Path(scratch, "out.json")
        given.write_text(json.dumps(items), encoding="utf-8")
        program = ["-Xmx8G", "-XX:+UseParallelGC", "-cp", class_path, "edu.anu.spice.SpiceScorer"]
        output: list[str | Path] = ["-out", scored, "-subset"] if scores else []
        run_java("SPICE", [*program, given, "-cache", cache, "-silent", *output])
        return [item["scores"] for item in json.loads(scored.read_bytes())] if scores else []


def _run_in_batches(class_path: str, cases: Sequence[Case], scores: bool) -> list[Any]:
    step, size = ("score", SCORED_AT_ONCE) if scores else ("parse", PARSED_AT_ONCE)
    found = []
    with tqdm(None, f"SPICE: {step}", len(cases), unit="caption", leave=False) as bar:
        for batch in batched(cases, size):
            found += _run_jar(class_path, batch, scores)
            bar.update(len(batch))
    return found


class Spice(CaseMetric):
    needs = ("java", "old java", "english")
    by_default = False
    in_background = True

    @classmethod
    def prepare_tools(cls, config: EvaluateConfig) -> Sequence[str]:
        prepare_spice(config.corenlp)
        return ["CoreNLP"]

    def score_cases(self, cases: Sequence[Case]) -> Mapping[str, Measure]:
        """A category's score is the mean over the images whose references have a tuple of that kind."""
        class_path = os.pathsep.join(map(str, prepare_spice(self.tools.corenlp)))
        # The jar parses a caption that is not in its cache once for each case that has it. So first
        # fill the cache, by passing each distinct caption once, with no references.
        texts = dict.fromkeys(text for said, references in cases for text in (*references, said))
        _run_in_batches(class_path, [(text, ()) for text in texts], scores=False)
        scores = _run_in_batches(class_path, cases, scores=True)
        rows = np.array([[own[key]["f"] for key in CATEGORIES] for own in scores], float)
        return {
            name: mean(column) for name, column in zip(CATEGORIES.values(), rows.T, strict=True)
        }
