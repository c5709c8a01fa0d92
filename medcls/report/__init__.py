"""HTML pages that stand alone: one file each, with no script and nothing to fetch."""

from medcls.report.prediction_page import write_prediction_page
from medcls.report.run_report import write_run_report

__all__ = ["write_prediction_page", "write_run_report"]
