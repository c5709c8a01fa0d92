"""python tools/measure_labelling.py FILE MODEL...: records labelled a second by each model, in turn."""

import sys
import time
from pathlib import Path

from medcls.data import read
from medcls.models.saved import load_model

for folder in sys.argv[2:]:
    model = load_model(Path(folder))
    start = time.perf_counter()
    count = sum(1 for _ in model.predict(read(sys.argv[1], abstracts=model.manifest.abstracts)))
    print(f"{folder}: {count / (time.perf_counter() - start):.1f} records a second")
