"""Says how long a prompt's trainings will take in all, once a few steps of the first have been timed."""

import logging
import math
from collections.abc import Sequence

from medcls.training.plan import Plan

logger = logging.getLogger(__name__)

SCORING = 0.3  # of the time that training on a text takes


class Forecast:
    def __init__(self, trainings: Sequence[Plan]) -> None:
        splits = trainings[-1].splits
        self.count, self.said = len(trainings), False
        self.examples = sum(map(_examples, trainings)) + SCORING * len(splits.reported)

    def __call__(self, seconds_a_document: float) -> None:
        if not self.said:
            self.said, seconds = True, seconds_a_document * self.examples
            trainings = f"{self.count} trainings" if self.count > 1 else "one training"
            logger.info(
                "The rest, %s of the prompt, will take about %s in all.", trainings, in_words(seconds)
            )


def _examples(plan: Plan) -> float:
    """The documents that it goes through, with its teachers."""
    settings, teaching, splits = plan.recipe.train, plan.recipe.teaching, plan.splits
    labelled = len(splits.train) + sum(map(len, plan.recipe.label_phrases.values()))
    own: float = (settings.max_steps or 0) * (settings.batch_size or 1) or (settings.epochs or 1) * labelled
    own += SCORING * len(splits.dev) * (settings.epochs or 1)
    if not teaching.members:
        return own
    taught = labelled * (1 + teaching.splices) + 1.25 * len(splits.unlabelled)
    return teaching.members * (own + SCORING * taught) + teaching.epochs * taught


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{5 * math.ceil(seconds / 5)} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"
