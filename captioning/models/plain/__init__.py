"""Reference implementations that follow the papers: one image, one caption, one step at a time.

Read these first. Each takes its weights from the batched model of the same name in
`captioning.models`, and tests/models checks that the two give equal values and gradients. No
batched model imports them.

`features` is one image's regions [M, width], already normalized if `network.normalize` is set.
There is no dropout. Each `log_probabilities` returns [len(words) + 1, V]: the distribution over the
next word at the start and after each of `words`.
"""
