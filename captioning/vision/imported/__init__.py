"""Region features made elsewhere. Each file format has a module, and none of them needs torch."""

from captioning.vision.imported.config import ImportedConfig
from captioning.vision.imported.importing import import_regions

__all__ = ["ImportedConfig", "import_regions"]
