"""A linear model on one pass of the frozen backbone, n-grams and the labels' names. It takes no gradient."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_count
from medcls.families import Family, prompt
from medcls.inference import Manifest, Model
from medcls.inference.probe import Reading
from medcls.inference.sparse import SparseRows
from medcls.progress import progress
from medcls.targets import Scores
from medcls.training.plan import History, Plan, TrainingSet

TEXTS_AT_ONCE = 256  # between two reports of progress


def defaults(plan: Plan) -> dict[str, Any]:
    chosen = prompt.reading_defaults(plan, "{text}")
    return chosen | {"train.freeze": chosen["layers"] // 2}


def fit_and_score(
    plan: Plan, examples: TrainingSet, folds: Sequence[np.ndarray]
) -> tuple[Model, Scores, float]:
    """Also the training rows' out-of-fold scores and the gain from doubling them, as `fit_probe` has them."""
    from medcls.compute import choose_ops
    from medcls.training.probe_fit import fit_probe, fit_to_names
    from medcls.training.prompt_setup import pretrained, readable_prompts

    recipe, target, splits = plan.recipe, plan.target, plan.splits
    ops = choose_ops(recipe.device, recipe.precision, trains=False)
    with ops.session():
        spec, network = pretrained(plan, ops)
    texts = splits.unlabelled if splits.only_names else examples.documents
    cut = readable_prompts(network, texts or examples.documents).cut
    with progress("Reading", len(examples.documents) + len(texts) * splits.only_names) as report:
        done = 0

        def read(documents: Sequence[Document]) -> Reading:
            nonlocal done
            parts = []
            for start in range(0, len(documents), TEXTS_AT_ONCE):
                parts.append(network.read(own := documents[start : start + TEXTS_AT_ONCE])[1])
                report(done := done + len(own), "")
            states, counts, sizes = zip(*parts, strict=True)
            return Reading(np.concatenate(states), SparseRows.stack(counts), np.concatenate(sizes))

        if splits.only_names:
            network.probe = fit_to_names(read, examples.documents, texts, target, recipe.seed)
            values, doubling = np.full((len(splits.train), len(target.labels)), np.nan, np.float32), np.nan
        else:
            names = [Document("", (recipe.name_text(label),)) for label in target.labels]
            network.probe, values, doubling = fit_probe(
                read, texts, names, target, folds, spec.compares, recipe.seed
            )
    count = segment_count(splits.train)  # the rest are label phrases
    model = Model(Manifest.of("probe", target, network=network.describe(), prompt=spec), network)
    return model, Scores.of(values[:count], cut=None if splits.only_names else cut[:count]), doubling


def fit(plan: Plan, examples: TrainingSet, folder: Path | None) -> tuple[Model, History]:
    return fit_and_score(plan, examples, [])[0], History()


FAMILY = Family("The probe", defaults, fit, prompt.load, has_backbone=True, has_probe=True, exports=True)
