"""Training need not update the embeddings of words that never occur."""

from collections.abc import Iterable

import numpy as np

from medcls.compute import paddle


class RowsInUse(paddle.nn.Layer):
    """An embedding table in which only the rows of some tokens train. The others would get no gradient."""

    def __init__(self, table: paddle.nn.Embedding, token_sets: Iterable[np.ndarray]) -> None:
        super().__init__()
        used = np.zeros(table.weight.shape[0], bool)
        for tokens in token_sets:
            used[tokens] = True
        self.table = table
        table.weight.stop_gradient = True
        self.row_of = paddle.to_tensor(np.cumsum(used) * used)  # row 0, for unused tokens, stays zero
        shape = [int(used.sum()) + 1, table.weight.shape[1]]
        self.change = self.create_parameter(shape, default_initializer=paddle.nn.initializer.Constant())

    def forward(self, tokens: paddle.Tensor) -> paddle.Tensor:
        return self.table(tokens) + paddle.nn.functional.embedding(self.row_of.gather(tokens), self.change)

    def merged(self) -> paddle.nn.Embedding:
        with paddle.no_grad():
            self.table.weight.add_(self.change.gather(self.row_of))
        return self.table
