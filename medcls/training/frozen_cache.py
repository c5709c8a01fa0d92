"""Work that training need not do: on words that never occur, and on frozen layers after their first pass."""

import tempfile
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from medcls.compute import paddle
from medcls.progress import progress
from medcls.prompts.packing import Prompt, by_length, offsets

LARGEST_CACHE = 4 * 2**30  # bytes on disk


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


class FrozenOutputs:
    """The frozen layers' output for every prompt, in a temporary file so that memory stays flat."""

    def __init__(
        self,
        prompts: Sequence[Prompt],
        compute: Callable[[list[Prompt]], np.ndarray],
        width: int,
        batch_tokens: int,
    ) -> None:
        self.file, self.width = tempfile.TemporaryFile(), width  # noqa: SIM115  `close` ends it
        self.starts = offsets([len(prompt.tokens) for prompt in prompts]) * width * 4  # in bytes
        # All are computed now, in a fixed order, so that a resumed run gets the very same bits.
        with progress("Frozen layers", len(prompts)) as report:
            done = 0
            for indices in by_length(prompts, batch_tokens):
                group = [prompts[index] for index in indices]
                outputs = np.split(compute(group), offsets([len(prompt.tokens) for prompt in group])[1:-1])
                for index, output in zip(indices, outputs, strict=True):
                    self.file.seek(self.starts[index])
                    self.file.write(output.data)
                report(done := done + len(indices), "")

    def read(self, indices: Iterable[int]) -> np.ndarray:
        """[tokens, width], these prompts end to end."""
        outputs = bytearray()
        for index in indices:
            self.file.seek(self.starts[index])
            outputs += self.file.read(self.starts[index + 1] - self.starts[index])
        return np.frombuffer(outputs, np.float32).reshape(-1, self.width)

    def close(self) -> None:
        self.file.close()
