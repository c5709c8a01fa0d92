"""Grids of runs, and their statistics."""

from medcls.study.file import shipped_studies
from medcls.study.grid import Study, load_study
from medcls.study.preview import Preview, preview_study
from medcls.study.running import Outcome, run_study

__all__ = ["Outcome", "Preview", "Study", "load_study", "preview_study", "run_study", "shipped_studies"]
