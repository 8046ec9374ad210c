"""Each model as its paper prints it: one image, one caption, one step at a time.

Read these first. They share only weights with the models beside this package, which compute the same
for whole batches, and tests/models holds the two equal in values and gradients. No model imports them.

`features` is one image's regions [M, width], already normalized if the network asks for that, and
there is no dropout. Each `log_probabilities` gives [len(words) + 1, V]: the distribution before each
word, and after the last.
"""
