"""Any model through its plain version, and a plain beam search over that."""

from captioning.batches.vocabulary import END, START, UNKNOWN
from captioning.models.plain import analogy, butr, modules, prior, transformer, updown

PLAIN = {"UpDown": updown, "Butr": butr, "Modules": modules, "Transformer": transformer}


def log_probabilities(model, image, words):
    """[len(words) + 1, V]: the distribution before each word, and after the last."""
    (features, prototypes), name = image, type(model).__name__
    if name == "Prior":
        return prior.log_probabilities(model, words)
    if model.needs_prototypes:
        return analogy.log_probabilities(model, features, prototypes, words)
    return PLAIN[name].log_probabilities(model, features, words)


def caption_score(model, image, targets):
    return log_probabilities(model, image, targets[:-1])[range(len(targets)), targets].sum()


def beam_search(model, image, width, max_words):
    live, done = [(0.0, [])], []
    for step in range(max_words):
        options = [
            (score + extra, [*words, word])
            for score, words in live
            for word, extra in enumerate(log_probabilities(model, image, words)[-1].tolist())
            if word not in (START, UNKNOWN) and (word != END or words)
        ]
        best = sorted(options, reverse=True)[:width]
        live = [option for option in best if option[1][-1] != END and step < max_words - 1]
        done += [option for option in best if option not in live]
    return [
        ([w for w in words if w != END], score)
        for score, words in sorted(done, reverse=True)[:width]
    ]
