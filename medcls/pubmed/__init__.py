"""Building a corpus of labelled sentences from PubMed's structured abstracts: see `builder.build_corpus`."""
