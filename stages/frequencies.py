"""Count the n-grams and tags of a split's training captions, for the search `mbr`."""

from captioning.batches.corpus import Corpus
from captioning.batches.loader import chunks
from captioning.benchmark.split import Split
from captioning.composers.choosing.frequencies import Frequencies
from captioning.language.stored_parses import Trees
from captioning.store.layout import PARSES
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    corpus, trees = Corpus.read(PARSES / "words.parquet"), Trees(PARSES)
    rows = corpus.captions_of(Split.read(stage.files.training).train)
    captions = list(corpus.spelled(rows.values))
    parses = (parse for part in chunks(rows.values, 10_000) for parse in trees.parses(part))
    Frequencies.count(captions, rows.lengths, parses).write(stage.files.frequencies)


if __name__ == "__main__":
    run("frequencies", main)
