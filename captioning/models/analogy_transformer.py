"""RAC's editor on a transformer decoder, which the paper leaves for future work.

Here r̂ is the sum of the regions weighted by the last layer's cross-attention, averaged over heads.
`plain/analogy.py` has the equations for one caption.
"""

from dataclasses import dataclass

from captioning.models.analogy import AnalogyEditor, AnalogyOptions
from captioning.models.transformer import (
    Transformer,
    TransformerMemory,
    TransformerOptions,
    TransformerTables,
)


@dataclass(frozen=True)
class AnalogyTransformerOptions(TransformerOptions, AnalogyOptions):
    pass


class AnalogyTransformer(AnalogyEditor[TransformerMemory, TransformerTables], Transformer):
    Options = AnalogyTransformerOptions
    options: AnalogyTransformerOptions
