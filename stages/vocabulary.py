"""Count the words of a split's training captions, and list the images that training may read."""

from captioning.batches.corpus import Corpus
from captioning.batches.sentences import as_learned
from captioning.batches.training_images import write_training_images
from captioning.batches.vocabulary import Vocabulary, VocabularyConfig
from captioning.benchmark.split import Split
from captioning.store.layout import PARSES
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    split, corpus = Split.read(stage.files.split), Corpus.read(PARSES / "words.parquet")
    rows = corpus.captions_of(split.train).values
    captions = as_learned(PARSES, corpus, rows).spelled(rows)
    config = stage.setting(VocabularyConfig, "vocabulary")
    Vocabulary.build(captions, config).write(stage.files.vocabulary)
    write_training_images(split, PARSES, stage.files.training)


if __name__ == "__main__":
    run("vocabulary", main)
