"""How far an answer's probability falls without its three top-ranked words, and without three random ones.

python tools/measure_explanations.py MODEL FILE [TEXTS]
"""

import random
import sys
import time
from pathlib import Path

import numpy as np

from medcls.data import Prediction, ReadOptions, read
from medcls.data.document import Span
from medcls.families.saved import load_model
from medcls.inference import Model
from medcls.inference.explaining import CHARACTER, WORD, explained, without
from medcls.runs.scoring import not_trained_on

DELETED, DRAWS, SEED, TEXTS = 3, 5, 0, 100


def random_words(text: str, like: list[str], draw: random.Random) -> list[Span]:
    """As many words as `like` has, wherever they stand. A word of several characters counts as that many."""
    words = list(WORD.finditer(text))
    shuffled = [word[0].casefold() for word in draw.sample(words, len(words))]
    count = sum(len(word) if CHARACTER.match(word) else 1 for word in like)
    chosen = list(dict.fromkeys(shuffled))[:count]
    return [word.span() for word in words if word[0].casefold() in chosen]


def falls(model: Model, prediction: Prediction, draw: random.Random) -> list[tuple[float, float]]:
    """For each label that is given: the fall without the top words, and the mean fall without random ones."""
    document, found = prediction.document, []
    for index, (label, score) in enumerate(zip(prediction.labels, prediction.scores, strict=True)):
        at = index if document.is_abstract else 0
        if label and score and (reasons := prediction.explanations[at]) is not None:
            top = [reason for reason in reasons if reason.label == label and reason.weight > 0][:DELETED]
            like = [reason.word for reason in top]
            deletions = [[span for reason in top for span in reason.spans]]
            deletions += [random_words(document.segments[at], like, draw) for _ in range(DRAWS)]
            after = model.probabilities([without(document, at, spans) for spans in deletions])
            best, *others = score - after[at :: len(document.segments), model.manifest.labels.index(label)]
            found.append((best, np.mean(others)))
    return found


if __name__ == "__main__":
    folder, file, draw = Path(sys.argv[1]), Path(sys.argv[2]), random.Random(SEED)
    model = load_model(folder, "auto", "auto")
    options = ReadOptions(familiar=model.manifest.columns)
    documents = not_trained_on(folder, list(read(file, options, abstracts=model.manifest.abstracts)))
    documents = draw.sample(documents, min(len(documents), int(sys.argv[3]) if sys.argv[3:] else TEXTS))
    predictions, started = list(model.predict(documents)), time.process_time()
    predictions = [explained(model, prediction) for prediction in predictions]
    seconds = (time.process_time() - started) / len(documents)
    top, chance = np.mean([pair for one in predictions for pair in falls(model, one, draw)], 0)
    print(
        f"{len(documents)} texts: top words {top:.3f}, random words {chance:.3f}, "
        f"{top / chance:.1f} times as much; {seconds:.2f} CPU seconds to explain a text"
    )
