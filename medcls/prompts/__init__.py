"""Documents to token sequences with slots: templates, label words, encoding and packing."""
