"""What to do next, where a run's scores suggest something: a sentence for each piece of advice."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from medcls.metrics import headline_order, mostly_missed

LEAST_GAP = 0.005  # between two scores, for one to be called ahead
USEFUL_AUC = 0.7  # of the lower bound
CLASSES_NAMED = 5
LEAST_GAIN = 0.03  # of macro-F1, which is more than its noise on a few hundred rows


def advice(metrics: Mapping[str, Any]) -> list[str]:
    """Older run folders lack some of the keys."""
    sources = (_on_the_baseline, _on_missed_classes, _on_more_labels) if metrics["count"] else ()
    return [sentence for source in sources for sentence in source(metrics)]


def _on_the_baseline(metrics: Mapping[str, Any]) -> Iterator[str]:
    if not (baseline := metrics.get("baseline")):
        return

    def lead(name: str) -> float:
        return metrics[name] - baseline[name] if name in metrics and name in baseline else 0

    def both(name: str) -> str:
        return f"{name} {metrics[name]:.3f} against {baseline[name]:.3f}"

    main = headline_order(metrics)[0]
    if lead(main) <= -LEAST_GAP and lead("auc") >= LEAST_GAP:
        yield (
            f"The model is behind TF-IDF on labels ({both(main)}) but ranks better ({both('auc')}): "
            "keep it for --rank-by, or else train with head=tfidf."
        )
    elif lead(main) <= -LEAST_GAP:
        other = ", or try another backbone" if metrics.get("backbone") else ""
        yield f"The model is behind TF-IDF ({both(main)}): train with head=tfidf{other}."
    elif lead("auc") <= -LEAST_GAP:
        yield f"The model is behind TF-IDF at ranking ({both('auc')}): for --rank-by, train with head=tfidf."


def _on_missed_classes(metrics: Mapping[str, Any]) -> Iterator[str]:
    if not (missed := mostly_missed(metrics["per_class"])):
        return
    found = [f"{label} ({hits} of {support} found)" for label, hits, support in missed[:CLASSES_NAMED]]
    listed = ", ".join(found) + f" and {len(missed) - len(found)} more" * (len(missed) > len(found))
    remedy = f"label more examples of {'it' if len(missed) == 1 else 'them'}"
    ranked = metrics.get("ranking", {}).get("label")
    if [label for label, *_ in missed] == [ranked] and metrics["intervals"]["auc"][0] >= USEFUL_AUC:
        remedy = f"to find the rest, predict with --rank-by {shlex.quote(ranked)} and read from the top"
    yield f"Mostly missed: {listed}; {remedy}."


def _on_more_labels(metrics: Mapping[str, Any]) -> Iterator[str]:
    if (gain := metrics.get("gain_from_doubling", 0)) >= LEAST_GAIN:
        yield f"More labels are still helping: with half of yours, the probe's macro-F1 is {gain:.2f} lower."
