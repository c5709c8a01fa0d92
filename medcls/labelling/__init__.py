"""Labels files and folders in bulk."""

from medcls.labelling.job import label_files
from medcls.labelling.stream import ModelLoader

__all__ = ["ModelLoader", "label_files"]
