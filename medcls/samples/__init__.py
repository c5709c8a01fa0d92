"""Files for the demos. They are model-written and model-labelled, and describe no real patient or study.

`queries_*` are Chinese patient queries with six intents, and `abstracts_*` have five sentence roles. Each
comes as `train`, `test` and the unlabelled `new`. They are too small to compare methods on.
"""
