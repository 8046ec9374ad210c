"""RAC's editor on a transformer decoder, which the paper leaves for future work.

r̂ is the regions under the last layer's attention, averaged over its heads.
"""

from dataclasses import dataclass

from captioning.models.analogy import AnalogyOptions, Editor
from captioning.models.transformer import Memory, Transformer, TransformerOptions


@dataclass(frozen=True)
class AnalogyTransformerOptions(TransformerOptions, AnalogyOptions):
    pass


class AnalogyTransformer(Editor[Memory], Transformer):
    Options = AnalogyTransformerOptions
