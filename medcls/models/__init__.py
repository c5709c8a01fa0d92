"""Backbones, the encoder, the heads and the models built from them."""
