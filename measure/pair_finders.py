"""Compare the pairs in a scene graph, and in a scanned draft, with those of `find_pairs`.

python -m measure.pair_finders FLICKR8K_FOLDER

docs/matching.md quotes the output, and says why these two do not call `find_pairs`.
"""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

import numpy as np

from captioning.composers.labels import nouns_in
from captioning.composers.rewriting.drafts import Draft, InventoryIndex
from captioning.composers.rewriting.evidence_training import EvidenceConfig
from captioning.composers.rewriting.inventory import count_words
from captioning.datasets.published.flickr8k import read_flickr8k
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.scene_graph import scene_graph
from captioning.language.tokens import words


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path)
    examples = read_flickr8k(arguments.parse_args().folder).examples
    texts = [text for example in examples if example.part == "val" for text in example.captions]
    parses, config = CachedParser(ParseConfig())(texts), EvidenceConfig()
    inventory, _ = count_words(
        enumerate(parses[text] for text in texts),
        {word for text in texts for word in words(text)},
        (config.nouns, config.modifiers),
        config.min_count,
    )
    index, counts = InventoryIndex(inventory), Counter[str]()
    for text in texts:
        nouns, facts = nouns_in(parses[text]), scene_graph(parses[text]).facts
        pairs = {(noun.lemma, word.lemma) for noun in nouns for word in noun.modifiers}
        in_graph = {(fact[0], fact[1].split()[0]) for fact in facts if len(fact) > 1}
        counts.update(pairs=len(pairs), in_graph=len(pairs & in_graph), facts=len(in_graph))
        draft = Draft(words(text), index, np.zeros(0, np.float32), np.zeros(0, np.float32), 1)
        if subject := draft.subject():
            same = any(n.is_subject and n.text == draft.said[subject.place] for n in nouns)
            counts.update(subjects=1, same_subject=same)
    print(
        f"{len(texts):,} captions have {counts['pairs']:,} pairs. Their scene graphs have "
        f"{counts['in_graph'] / counts['pairs']:.1%} of them, and "
        f"{counts['facts'] - counts['in_graph']:,} other attributes and relations.\n"
        f"A draft's scan finds a subject in {counts['subjects']:,} captions, and `find_pairs` finds "
        f"the same subject in {counts['same_subject'] / counts['subjects']:.1%} of those."
    )


if __name__ == "__main__":
    main()
