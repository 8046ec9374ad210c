"""Parts for time loops. To read a model, this is all that you need to know of them.

    Shared(W)(x)                x Wᵀ, for a matrix that every step uses
    gate_map(inputs, hidden)    the matrix of one input's term in an LSTM's gates
    lstm(gates, c)              the new (h, c), from the sum of those terms
    carry(W, h, c, parents)     what the next step needs of this one: h Wᵀ, and c
    advance(lstm, past, gates)  that next step; with no past, the first
    follow(rows, parents)       in a beam, the row of each hypothesis's parent
    recur(lstm, gates, W, ...)  a whole LSTM over packed captions
    attend(query, keys, w, ...) softmax(w · tanh(key + query)), over a row's own image
    draw(logits)                a word from each row's softmax
    Dropout(p)                  as torch's

`tuned.py` has the code that runs, and `products.py` its matrix product. `plain.py` has the obvious
version of each operation, and tests/models/test_recurrence.py holds the two equal.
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
