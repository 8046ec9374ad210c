"""The PTB tokenizer, as pycocoevalcap runs it before its metrics."""

from collections.abc import Sequence
from itertools import batched

from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

from captioning.base.progress import progress
from captioning.evaluation.java import bundled, run_java

BATCH = 65536


def tokenize(texts: Sequence[str]) -> list[str]:
    jar = bundled("tokenizer", STANFORD_CORENLP_3_4_1_JAR)
    command = [
        *("-Xmx128m", "-XX:+UseSerialGC"),  # it streams, but would let its heap grow
        "-cp",
        jar.name,
        "edu.stanford.nlp.process.PTBTokenizer",
        "-preserveLines",
        "-lowerCase",
    ]
    spaced = (" ".join(text.split()) for text in progress(texts, "tokenize", "caption"))
    batches = batched(spaced, BATCH)
    lines = (
        line
        for part in batches
        for line in run_java("the PTB tokenizer", command, part, jar.parent)
    )
    return [
        " ".join(w for w in line.rstrip().split(" ") if w not in PUNCTUATIONS) for line in lines
    ]
