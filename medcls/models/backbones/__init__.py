"""Pretrained encoders, read with NumPy alone from a folder, a PaddleNLP name or a Hugging Face id."""

from medcls.models.backbones.backbone import Backbone, load_backbone
from medcls.models.backbones.config import EncoderConfig
from medcls.models.backbones.tokenizer import read_tokenizer

__all__ = ["Backbone", "EncoderConfig", "load_backbone", "read_tokenizer"]
