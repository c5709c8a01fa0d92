"""Each method's scores on disk, and from them the tables. Only `score_tests` runs a model."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medcls.data import Document
from medcls.families.saved import load_model
from medcls.fitting.blending import blend
from medcls.fitting.calibration import calibrate
from medcls.fitting.members import PROBE, PROMPT, load_members
from medcls.recipe import Recipe
from medcls.targets import Calibration, Scores, Target, target_of
from medcls.training.plan import Plan, Splits
from tools.suite.draws import SIZES, TASKS, read_rows

PEERS = ("tfidf", "fine-tuning", PROMPT, "setfit")
NUDGES = (0, 0.25, 0.5, 0.75, 1)  # towards rare labels, as `prior_correction`; each peer gets its best


class Result(NamedTuple):
    macro_f1: float
    accuracy: float
    ece: float
    seconds: float


def runs(folder: Path) -> Iterator[tuple[str, str, Path]]:
    """The draw, the method and the folder of each finished run."""
    for metrics in sorted(folder.glob("studies/*/runs/*/metrics.json")):
        task, size, seed, method = metrics.parent.name.rpartition("_")[0].split("-", 3)
        yield f"{task}-{size}-{seed}", method, metrics.parent


def documents(folder: Path, draw: str, split: str) -> list[Document]:
    return [
        Document("", (text,), (label,)) for text, label in read_rows(folder / "draws" / draw / f"{split}.csv")
    ]


def score_tests(folder: Path, pattern: str = "*") -> None:
    """Once, when every choice has been made. A blend gives each member's scores."""
    for draw, method, run in runs(folder):
        if (path := run / "test.npz").exists() or not Path(draw).match(pattern):
            continue
        model = load_model(run)
        splits = ("test",) if method == "auto" else ("validation", "test")  # members.npz has the others
        found = {
            split: [own.values for own in model.member_scores(documents(folder, draw, split))]
            for split in splits
        }
        np.savez(path, **found)


def collect(folder: Path, split: str) -> dict[str, dict[str, Result]]:
    """By method, then draw. `auto` is blended anew from its members' scores, by the rule as it now stands."""
    results: dict[str, dict[str, Result]] = defaultdict(dict)
    peers: dict[str, dict[str, tuple[np.ndarray, np.ndarray, float]]] = defaultdict(dict)
    for draw, method, run in runs(folder):
        train, scored = documents(folder, draw, "train"), documents(folder, draw, split)
        seconds, target = json.loads((run / "metrics.json").read_bytes())["train_seconds"], target_of(train)
        saved = np.load(run / "test.npz") if (run / "test.npz").exists() else None
        if method != "auto":
            if saved:
                peers[method][draw] = saved["validation"][0], saved[split][0], seconds
            continue
        members = load_members(run / "members.npz")
        validation = members[PROMPT].reported.values
        if split == "test" and saved:
            members = {
                name: own._replace(reported=Scores.of(values))
                for (name, own), values in zip(members.items(), saved[split], strict=True)
            }
        elif split == "test" or not scored:
            continue
        plan = Plan(Recipe(), target, Splits(train, reported=scored, reported_as="test"))
        for name, member, took in (
            ("auto", blend(plan, members)[1], seconds),
            (PROBE, members[PROBE], members[PROBE].seconds),
        ):
            measured = target.measure(target.truth(scored), calibrate(plan, member, Calibration())[1])
            results[name][draw] = Result(measured["macro_f1"], measured["accuracy"], measured["ece"], took)
        peers[PROMPT][draw] = validation, members[PROMPT].reported.values, members[PROMPT].seconds
    for path in sorted(folder.glob("setfit/*.npz")):
        with np.load(path) as saved:
            labels = target_of(documents(folder, path.stem, "train")).labels
            order = [saved["labels"].tolist().index(label) for label in labels]
            validation, values = (
                saved[name].reshape(-1, len(order))[:, order] for name in ("validation", split)
            )
            peers["setfit"][path.stem] = validation, values, float(saved["seconds"])
    for method, draws in peers.items():
        results[method] = _at_its_best(folder, draws, split)
    return results


def _at_its_best(
    folder: Path, draws: dict[str, tuple[np.ndarray, np.ndarray, float]], split: str
) -> dict[str, Result]:
    """A peer with a temperature from each draw's validation rows, and the one nudge that is best on all."""

    def measure(draw: str, on: str, nudge: float) -> Result:
        validation, values, seconds = draws[draw]
        target: Target = target_of(train := documents(folder, draw, "train"))
        held, truth = (target.truth(documents(folder, draw, name)) for name in ("validation", on))
        calibration = target.calibrate(validation, held) if len(held) else Calibration()
        logits = target.logits(values if on == split else validation, calibration)
        nudged = Scores.of(logits - nudge * np.log(np.bincount(target.truth(train))))
        found = target.measure(truth, target.answer(nudged, Calibration()))
        return Result(found["macro_f1"], found["accuracy"], found["ece"], seconds)

    usable = [draw for draw in draws if documents(folder, draw, "validation")]
    best = max(NUDGES, key=lambda nudge: sum(measure(draw, "validation", nudge).macro_f1 for draw in usable))
    return {draw: measure(draw, split, best) for draw in (draws if split == "test" else usable)}


def tables(results: dict[str, dict[str, Result]], shown: list[str]) -> str:
    """In Markdown. A mean is given only for a method that has all its draws among those `shown`."""
    methods = [method for method in (*PEERS, PROBE, "auto") if results.get(method)]

    def row(name: str, score: str, prefix: str = "", size: object = "", total: bool = False) -> str:
        draws = [draw for draw in shown if draw.startswith(prefix) and f"-{size}" in draw]
        cells = []
        for method in methods:
            values = [getattr(results[method][draw], score) for draw in draws if draw in results[method]]
            whole = draws and len(values) == len(draws)
            cells.append("" if not whole else f"{sum(values):,.0f}" if total else f"{np.mean(values):.3f}")
        return f"| {' | '.join([name, *cells])} |"

    lines = [f"| {' | '.join(['Macro-F1', *methods])} |", "|---" * (len(methods) + 1) + "|"]
    lines += [row(f"`{task}`, {size} rows", "macro_f1", task, size) for task in TASKS for size in SIZES]
    lines += [row(f"Mean at {size} rows", "macro_f1", size=size) for size in SIZES]
    lines += [row("Mean", "macro_f1"), row("Mean accuracy", "accuracy")]
    lines += [row(f"Mean ECE at {size} rows", "ece", size=size) for size in SIZES]
    return "\n".join([*lines, row("CPU seconds in all", "seconds", total=True)])
