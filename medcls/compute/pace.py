"""How fast this machine trains, from a second of the arithmetic that takes most of a step."""

import time
from functools import partial

import numpy as np

from medcls.compute.check import Linear, random_tensor
from medcls.compute.framework import paddle
from medcls.compute.plain import PlainOps

WIDTH, INNER = 768, 3072  # BERT base's
CPU_TOKENS, GPU_TOKENS, PASSES = 256, 4096, 4


def products_a_second(ops: PlainOps) -> float:
    """Multiplications in a feed-forward block, whose backward pass takes twice those of its forward pass."""
    tensor, seconds = partial(random_tensor, np.random.default_rng(0)), []
    tokens = GPU_TOKENS if ops.on_gpu else CPU_TOKENS
    with ops.session(), paddle.enable_grad():
        up, down = Linear(tensor(WIDTH, INNER), tensor(INNER)), Linear(tensor(INNER, WIDTH), tensor(WIDTH))
        x = tensor(tokens, WIDTH)
        for _ in range(PASSES):
            start = time.perf_counter()
            with ops.autocast():
                out = ops.feed_forward(x, up, down)
            out.sum().backward()
            x.grad[0].numpy()  # waits for a card
            seconds.append(time.perf_counter() - start)
    return 3 * 2 * tokens * WIDTH * INNER / float(np.median(seconds[1:]))  # the first builds kernels
