"""Finds the sentence that a long text's label hangs on, from the texts' labels alone.

Among sixty sentences, gradient descent memorises the other fifty-nine long before it finds the one. So the
search starts from kinds of sentence, and asks which kind tells the labels apart. Imports no Paddle.
"""

import numpy as np

KINDS, ROUNDS = 128, 4
PENALTY = 3.0  # of the ridge regressions, for features of length 1
LEAST_GAIN = 0.03  # in explained variance
SHUFFLES = 20
GATE_MARGIN = 12  # how far a telling sentence starts above an average one, in log odds
APART = 4  # turns a regression on 0 and 1 into log odds


def find_evidence(features: np.ndarray, starts: np.ndarray, has: np.ndarray) -> np.ndarray | None:
    """[labels, width]: vectors that score each label's telling sentences highest.

    None unless one sentence a text says more about the labels than the mean of all its sentences does.
    `features` is [sentences, width], `starts` gives each text's first, and `has` is [texts, labels].
    """
    from sklearn.cluster import MiniBatchKMeans

    centre, counts = features.mean(0), np.diff(starts)
    spread = np.linalg.norm(features - centre, axis=1).mean() + 1e-6
    x, owner = (features - centre) / spread, np.repeat(np.arange(len(has)), counts)

    # Against these, what is particular to a sentence counts for more than what most sentences vary in.
    whitened = x @ np.linalg.inv(x.T @ x / len(x) + np.eye(x.shape[1]) / x.shape[1]).astype(x.dtype)

    def best(scores: np.ndarray) -> np.ndarray:
        """[texts]: each one's sentence of the highest score."""
        return np.lexsort((-scores, owner))[starts[:-1]]

    # A kind of sentence is a cluster, drawn towards what is most like it in each text.
    kinds = []
    for kind in MiniBatchKMeans(min(KINDS, len(x)), n_init=1, random_state=0).fit(x).cluster_centers_:
        for _ in range(ROUNDS):
            kind = x[picked := best(whitened @ kind)].mean(0)
        kinds.append(picked)
    # With shuffled labels beside the real ones, to see how good the best of so many kinds is by chance.
    draw = np.random.default_rng(0)
    trials = np.hstack([has, *(draw.permutation(has) for _ in range(SHUFFLES))])
    found = np.array([_explained(x[picked], trials) for picked in kinds]).reshape(
        len(kinds), -1, has.shape[1]
    )
    explained, chance = found[:, 0], found[:, 1:].mean(2).max()  # the first is [kinds, labels]
    means = np.add.reduceat(x, starts[:-1]) / counts[:, None]
    whole = _explained(means / (np.linalg.norm(means, axis=1).mean() + 1e-6), has).mean()
    if explained.mean(1).max() < max(whole, chance) + LEAST_GAIN:
        return None

    # Each label starts from its own best kind, with a say for what suits all of them.
    own = np.array(kinds)[(explained + 2 * explained.mean(1, keepdims=True)).argmax(0)].T  # [texts, labels]
    for _ in range(ROUNDS):
        for label, texts in enumerate(has.T):
            # Like the label's telling sentences, and like all of them. A text has no say in its own.
            like = x[own[texts, label]].sum(0) / max(texts.sum(), 1) + x[own[has]].mean(0)
            self_vote = (whitened * x[own[owner, label]]).sum(1) * (1 / max(texts.sum(), 1) + 1 / has.sum())
            own[:, label] = best(whitened @ like - self_vote)
    return _label_vectors(x, whitened, own, has) / spread


def _explained(x: np.ndarray, has: np.ndarray) -> np.ndarray:
    """[labels]: the share of each one's variance that a ridge regression explains, by leave-one-out."""
    wanted, (basis, sizes, _) = has - has.mean(0), np.linalg.svd(x - x.mean(0), full_matrices=False)
    weighted = basis * (sizes**2 / (sizes**2 + PENALTY))
    errors = (wanted - weighted @ (basis.T @ wanted)) / (
        1 - (weighted * basis).sum(1, keepdims=True) - 1 / len(x)
    )
    return np.where(wanted.any(0), 1 - (errors**2).mean(0) / (wanted.var(0) + 1e-9), 0)


def _label_vectors(x: np.ndarray, whitened: np.ndarray, own: np.ndarray, has: np.ndarray) -> np.ndarray:
    """A part that all labels share lifts the telling sentences above the rest; the other tells them apart."""
    telling = x[own[has]]
    gate = whitened[own[has]].mean(0)
    gate *= GATE_MARGIN / max((telling @ gate).mean(), 1e-6)
    wanted, around = has[np.nonzero(has)[0]].astype(np.float32), telling - telling.mean(0)
    apart = np.linalg.solve(
        around.T @ around + PENALTY * np.eye(x.shape[1]), around.T @ (wanted - wanted.mean(0))
    )
    return (gate + APART * apart.T).astype(np.float32)
