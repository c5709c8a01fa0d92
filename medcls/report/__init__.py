"""HTML pages that stand alone, each one file with nothing to fetch; and the model card."""

from medcls.report.prediction_page import write_prediction_page
from medcls.report.run_report import write_run_report

__all__ = ["write_prediction_page", "write_run_report"]
