"""Starting a head from what the untrained encoder shows of the examples, where label words are not enough."""

from typing import NamedTuple

import numpy as np

from medcls.compute import paddle
from medcls.models.encoder import Inputs
from medcls.models.heads import Head, read_out
from medcls.models.prompt_network import PromptNetwork
from medcls.progress import progress
from medcls.prompts.encoding import Prompts
from medcls.prompts.packing import Batch, offsets, ranges, run_batches, with_a_label
from medcls.prompts.windows import pool_windows
from medcls.training.evidence import find_evidence

EXAMPLES_FOR_A_MEAN, EXAMPLES_FOR_A_FIT = 32, 512
FEWEST_FOR_EVIDENCE, MOST_SENTENCES = 20, 40_000  # texts; their sentences, whose features are held at once
REGRESSION_C = 3  # for features of length 1


class Examples(NamedTuple):
    network: PromptNetwork
    prompts: Prompts
    has: np.ndarray  # [segments, labels]
    order: np.ndarray  # the labelled segments, shuffled

    def features(self, sequences: np.ndarray) -> np.ndarray:
        """[slots, width + 1]: what the head sees in these sequences, and last the cosine of a pair."""
        network, ops = self.network, self.network.ops

        def read(batch: Batch) -> np.ndarray:
            inputs = Inputs.of(batch, ops)
            ((hidden, cosine),) = network.outputs(inputs, ops, read_out, network.recall_lower(batch, inputs))
            own = network.head.features(hidden).numpy()
            return np.hstack([own, 0 * own[:, :1] if cosine is None else cosine.numpy()])

        prompts = (self.prompts[index] for index in sequences)
        places: list[int] = []
        rows = []
        total = int(np.diff(self.prompts.spans[sequences]).sum())
        with paddle.no_grad(), progress("Reading examples", total) as report:
            for slots, features in run_batches(prompts, read, network.batch_tokens):
                places += slots
                rows.append(features)
                report(len(places), "")
        return np.concatenate(rows)[np.argsort(places)]

    def means(self, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`features` and `has` of these segments and any that share their sequences, windows averaged."""
        spans = self.prompts.spans
        sequences = with_a_label(spans, np.isin(np.arange(len(self.has)), segments))
        owners = np.concatenate([np.arange(*span) for span in spans[sequences]])
        found, place, counts = np.unique(owners, return_inverse=True, return_counts=True)
        features = self.features(sequences) / counts[place, None]
        np.add.at(means := np.zeros((len(found), features.shape[1]), np.float32), place, features)
        return means, self.has[found]


def start_from_means(examples: Examples, wordless: np.ndarray) -> None:
    """Point each label that has no word at the mean features of its examples."""
    head, order = examples.network.head, examples.order
    features, has = examples.means(
        np.concatenate([order[own][:EXAMPLES_FOR_A_MEAN] for own in examples.has[order].T])
    )
    # A fold can lack a rare label, which then starts at the centre.
    means = np.stack([(features[own] if own.any() else features).mean(0)[:-1] for own in has.T])
    vectors, bias, centre = head.vectors.numpy(), head.bias.numpy(), means.mean(0)
    # Features share a large common part; only the difference from it tells labels apart.
    directions = means - centre
    vectors[wordless] = (directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-6))[wordless]
    # At the centre, these labels score what the labels with words do on average.
    level = (vectors @ centre + bias)[~wordless].mean() if not wordless.all() else 0
    bias[wordless] = level - vectors[wordless] @ centre
    _set(head, vectors, bias)


def start_from_regression(examples: Examples) -> None:
    """Add a logistic regression to each label's vector, and set its level.

    Label words start at any level and scale, which a softmax forgives and a yes or no does not.
    """
    from sklearn.linear_model import LogisticRegression

    head, (features, has) = examples.network.head, examples.means(examples.order[:EXAMPLES_FOR_A_FIT])
    centre, vectors, levels = features[:, :-1].mean(0), head.vectors.numpy(), _log_odds(has)
    spread = np.linalg.norm(centred := features[:, :-1] - centre, axis=1).mean() + 1e-6
    for label in np.flatnonzero(has.any(0) & ~has.all(0)):
        # A weight on every row is the same as C, which scikit-learn 1.10 renamed.
        fitted = LogisticRegression().fit(centred / spread, has[:, label], np.full(len(has), REGRESSION_C))
        vectors[label] += fitted.coef_[0] / spread
        levels[label] = fitted.intercept_[0]
    # What a text's windows add to its scores.
    pooling = np.log(np.diff(examples.prompts.window_starts)).mean()
    _set(head, vectors, levels - vectors @ centre - pooling)


def start_from_likeness(examples: Examples) -> None:
    """Weigh the cosine of a pair as a linear discriminant would."""
    head, (features, has) = examples.network.head, examples.means(examples.order[:EXAMPLES_FOR_A_FIT])
    cosine = features[:, -1:]
    weights = (cosine - cosine.mean()).T @ has / has.sum(0).clip(1) / (cosine.var() + 1e-4)
    assert head.likeness is not None
    head.likeness.set_value(weights.astype(np.float32))
    head.bias.set_value((head.bias.numpy() - cosine.mean() * weights[0]).astype(np.float32))


def start_from_evidence(examples: Examples) -> np.ndarray | None:
    """With a sequence a sentence: if the labels hang on single sentences, point the head at those.

    Gives how telling each sentence is, or None if the texts are better read in large windows.
    """
    head, starts = examples.network.head, examples.prompts.window_starts
    chosen = examples.order[:EXAMPLES_FOR_A_FIT]
    chosen = chosen[: max(FEWEST_FOR_EVIDENCE, (np.diff(starts)[chosen].cumsum() <= MOST_SENTENCES).sum())]
    if len(chosen) < FEWEST_FOR_EVIDENCE:
        return None
    sequences = ranges(starts[chosen], counts := np.diff(starts)[chosen])
    features, firsts = examples.features(sequences)[:, :-1], offsets(counts)
    if (found := find_evidence(features, firsts, examples.has[chosen])) is None:
        return None
    vectors = head.vectors.numpy() + found
    usual = pool_windows(features @ vectors.T, firsts[:-1]).mean(0)
    _set(head, vectors, _log_odds(examples.has[chosen]) - usual)

    promise, centre = np.full(starts[-1], np.nan, np.float32), features.mean(0)
    promise[sequences] = ((features - centre) @ found.T).max(1)
    while len(rest := np.flatnonzero(np.isnan(promise))[:MOST_SENTENCES]):
        promise[rest] = np.nan_to_num(((examples.features(rest)[:, :-1] - centre) @ found.T).max(1))
    return promise


def _log_odds(has: np.ndarray) -> np.ndarray:
    return np.log((has.sum(0) + 1) / ((~has).sum(0) + 1))


def _set(head: Head, vectors: np.ndarray, bias: np.ndarray) -> None:
    """The vectors are then the head's own, and no longer read from the word embeddings."""
    head.vectors.set_value(vectors.astype(np.float32))
    head.bias.set_value(bias.astype(np.float32))
    head.words, head.vectors.stop_gradient, head.bias.stop_gradient = None, False, False
