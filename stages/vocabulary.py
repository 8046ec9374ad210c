"""Count the words of a split's training captions."""

from captioning.batches.corpus import Corpus
from captioning.batches.vocabulary import Vocabulary, VocabularyConfig
from captioning.benchmark.split import Split
from captioning.store.layout import PARSES, SplitFiles
from stages.common import run, setting


def main(split: str) -> None:
    files, corpus = SplitFiles(split), Corpus.read(PARSES / "words.parquet")
    captions = corpus.spelled(corpus.captions_of(Split.read(files.split).train).values)
    Vocabulary.build(captions, setting(VocabularyConfig, "vocabulary")).write(files.vocabulary)


if __name__ == "__main__":
    run("vocabulary", main)
