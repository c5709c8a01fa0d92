"""A linear-chain conditional random field. Only its loss is here: `targets.chain` decodes it."""

from typing import NamedTuple

import numpy as np

from medcls.compute import paddle
from medcls.models.weights import unfilled
from medcls.prompts.packing import offsets
from medcls.targets.chain import Transitions

FORBIDDEN = -1e4


class Chains(NamedTuple):
    """Every abstract twice, padded: free to take any labels, then held to its known ones."""

    sentences: paddle.Tensor  # [longest, 2 × abstracts]
    barriers: paddle.Tensor  # [longest, 2 × abstracts, labels], added to the scores
    present: paddle.Tensor  # [longest, 2 × abstracts, 1]

    @classmethod
    def of(cls, targets: np.ndarray, lengths: np.ndarray, label_count: int) -> "Chains":
        """A target of -1 is unknown, and is summed over."""
        steps = np.arange(max(2, lengths.max()))[:, None]  # two at least, so that `between` gets a gradient
        present = steps < lengths
        sentences = (offsets(lengths)[:-1] + steps) * present
        known = targets[sentences][..., None]
        barriers = np.where((known >= 0) & (known != np.arange(label_count)), FORBIDDEN, 0).astype(np.float32)
        return cls(
            paddle.to_tensor(np.hstack([sentences, sentences])),
            paddle.to_tensor(np.hstack([np.zeros_like(barriers), barriers])),
            paddle.to_tensor(np.hstack([present, present])[..., None].astype(np.float32)),
        )


class Crf(paddle.nn.Layer):
    def __init__(self, label_count: int) -> None:
        super().__init__()
        self.first = self.create_parameter([label_count], unfilled())
        self.between = self.create_parameter([label_count, label_count], unfilled())  # [from, to]
        self.last = self.create_parameter([label_count], unfilled())

    def loss(self, scores: paddle.Tensor, chains: Chains) -> paddle.Tensor:
        """Minus the log probability of the known labels, summed over the abstracts."""
        evidence = (paddle.nn.functional.embedding(chains.sentences, scores) + chains.barriers).unbind()
        paths = evidence[0] + self.first
        for here, present in zip(evidence[1:], chains.present.unbind()[1:], strict=True):
            longer = paddle.logsumexp(paths.unsqueeze(2) + self.between, axis=1) + here
            paths = longer * present + paths * (1 - present)
        free, held = paddle.logsumexp(paths + self.last, axis=1).chunk(2)
        return (free - held).sum()

    def transitions(self) -> Transitions:
        return Transitions(first=self.first.tolist(), between=self.between.tolist(), last=self.last.tolist())
