"""Traces a model into a Paddle Inference program."""

import warnings
from pathlib import Path

import numpy as np

from medcls.compute import paddle
from medcls.models.encoder import Inputs
from medcls.models.heads import read_out
from medcls.models.paddle_backend import PROGRAM_FILE, WEIGHTS_FILE, program_inputs
from medcls.models.prompt_network import PromptNetwork
from medcls.prompts.packing import Grid, Prompt, pack

SHAPES = {1: [None], 2: [None, None], 3: [2, None, None], 4: [None, 1, 1, None]}


class _Flat(paddle.nn.Layer):
    """The model over plain tensors, in the order of `program_inputs`."""

    def __init__(self, model: PromptNetwork) -> None:
        super().__init__()
        self.model = model

    def forward(self, tensors: list[paddle.Tensor]) -> list[paddle.Tensor]:
        tokens, positions, slots, grid, mask, cells, slot_grid, slot_cells, *pairs = tensors
        inputs = Inputs(
            tokens, positions, slots, Grid(grid, mask, cells), Grid(slot_grid, None, slot_cells), *pairs
        )
        return self.model.outputs(inputs, self.model.ops, self.classify)

    def classify(self, hidden: paddle.Tensor, inputs: Inputs) -> paddle.Tensor:
        return self.model.head(*read_out(hidden, inputs))


def write_paddle(model: PromptNetwork, folder: Path) -> None:
    one = np.zeros(1, np.int64)
    example = program_inputs(pack([Prompt(one, one, one, None, [(0, 1)] * 2, model.prompter.compares)]))
    specs = [paddle.static.InputSpec(SHAPES[x.ndim], x.dtype, name) for name, x in example.items()]
    with model.ops.session(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Pruning would refuse a model of one layer, which has no use for `cells`.
        paddle.jit.save(
            _Flat(model),
            str((folder / PROGRAM_FILE).with_suffix("")),
            input_spec=[specs],
            skip_prune_program=True,
        )
    (folder / f"{WEIGHTS_FILE}.info").unlink(missing_ok=True)  # a pickle, which only training reads
