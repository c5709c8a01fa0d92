"""Writes a trained model for ONNX Runtime or Paddle Inference, and checks it against its source."""

from medcls.export.agreement import Agreement
from medcls.export.exporting import export_model

__all__ = ["Agreement", "export_model"]
