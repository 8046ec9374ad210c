"""RAC's editor on a transformer decoder, which the paper leaves for future work.

r̂ is the regions under the last layer's attention, averaged over its heads.
`plain/analogy.py` has the equations for one caption.
"""

from dataclasses import dataclass

from captioning.models.analogy import AnalogyEditor, AnalogyOptions
from captioning.models.transformer import Memory, Tables, Transformer, TransformerOptions


@dataclass(frozen=True)
class AnalogyTransformerOptions(TransformerOptions, AnalogyOptions):
    pass


class AnalogyTransformer(AnalogyEditor[Memory, Tables], Transformer):
    Options = AnalogyTransformerOptions
    options: AnalogyTransformerOptions
