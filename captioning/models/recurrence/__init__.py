"""Building blocks for recurrent decoders. This summary is enough to read the models.

    Shared(W)(x)                x Wᵀ, for a matrix that every step uses
    gate_map(inputs, hidden)    the linear layer from one input to an LSTM's four gates
    lstm(gates, c)              the new (h, c), from the sum of those layers' outputs
    carry(W, h, c, parents)     the previous state's contribution to a step: h Wᵀ, and c
    advance(lstm, past, gates)  one LSTM step from that contribution, or from a zero state
    follow(rows, parents)       reorders rows in a beam: each hypothesis gets its parent's row
    recur(lstm, gates, W, ...)  a whole LSTM over packed captions
    attend(query, keys, w, ...) softmax(w · tanh(key + query)), over a row's own image
    draw(logits)                samples a word from each row's softmax
    Dropout(p)                  the same as torch's, but faster on a CPU

`tuned.py` has the optimized code that runs, and `products.py` its matrix product. `plain.py` has a
simple version of each operation, and tests/models/test_recurrence.py checks that the two agree.
"""

from captioning.models.recurrence.tuned import (
    Dropout,
    Shared,
    advance,
    attend,
    carry,
    draw,
    follow,
    gate_map,
    lstm,
    recur,
)

__all__ = [
    "Dropout",
    "Shared",
    "advance",
    "attend",
    "carry",
    "draw",
    "follow",
    "gate_map",
    "lstm",
    "recur",
]
