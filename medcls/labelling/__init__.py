"""Labels files and folders in bulk."""

from medcls.labelling.job import label_files
from medcls.labelling.stream import SavedModel

__all__ = ["SavedModel", "label_files"]
