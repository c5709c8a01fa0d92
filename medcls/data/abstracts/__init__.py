"""Abstracts: their sentences and headings, and the export formats that they come in.

The readers are imported by name, so that their parsers load only when used.
"""

from medcls.data.abstracts.sections import clean_abstract, split_abstract
from medcls.data.abstracts.spelling import canonical

__all__ = ["canonical", "clean_abstract", "split_abstract"]
