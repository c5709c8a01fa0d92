"""A model from no labelled text at all: only the labels' names, and whatever describes them."""

from collections.abc import Iterable
from dataclasses import replace

from medcls.data import Document, unify_labels
from medcls.errors import MedclsError
from medcls.recipe import Recipe
from medcls.training.plan import Splits


def given_names(recipe: Recipe) -> list[str]:
    return recipe.labels or list(recipe.label_words | recipe.label_phrases)


def named_splits(recipe: Recipe, texts: Iterable[Document]) -> Splits:
    """Each name is the one example of its label. Label phrases join them, as they do any training set."""
    names = unify_labels(Document("", (recipe.name_text(label),), (label,)) for label in given_names(recipe))
    if len({name.labels for name in names}) < 2:
        raise MedclsError("With no labelled text, name at least two labels: 'labels=[asthma, diabetes]'.")
    unlabelled = [replace(text, labels=(), several_labels=False, columns={}, fields={}) for text in texts]
    return Splits(names, unlabelled=unlabelled, only_names=True)
