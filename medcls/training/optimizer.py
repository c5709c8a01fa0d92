"""AdamW with clipping and fp16 loss scaling. It decides with tensors, so the host never waits for a GPU."""

from medcls.compute import AdamStep, Ops, paddle
from medcls.recipe import TrainSettings

FIRST_LOSS_SCALE = 2.0**15
LOSS_SCALE_GROWTH = 2 ** (1 / 1000)  # doubles in 1,000 good steps; an overflow halves it
EXPONENTIAL_DECAY = 0.99  # an epoch


class Optimizer:
    def __init__(self, network: paddle.nn.Layer, settings: TrainSettings, ops: Ops) -> None:
        self.settings, self.ops = settings, ops
        self.weights = {
            name: weight for name, weight in network.named_parameters() if not weight.stop_gradient
        }
        matrices = {name: weight for name, weight in self.weights.items() if weight.ndim > 1}
        others = {name: weight for name, weight in self.weights.items() if name not in matrices}
        decays = (matrices, settings.weight_decay), (others, 0.0)  # biases and norms do not decay
        self._groups = [ops.adamw(weights, decay) for weights, decay in decays if weights]
        self.means = {name: mean for group in self._groups for name, mean in group.means.items()}
        self.squares = {name: square for group in self._groups for name, square in group.squares.items()}
        # Not Paddle's GradScaler, which reads from the card at every step whether it overflowed.
        self.loss_scale = paddle.full([], FIRST_LOSS_SCALE if ops.precision == "fp16" else 1.0)

    def state(self) -> dict[str, paddle.Tensor]:
        """Every tensor that a step changes."""
        groups = {"weight": self.weights, "mean": self.means, "square": self.squares}
        tensors = {f"{group}/{name}": tensor for group in groups for name, tensor in groups[group].items()}
        return tensors | {"loss_scale": self.loss_scale}

    def gradients(self) -> list[paddle.Tensor]:
        """Call after a step's last backward pass. On a GPU they are two flat tensors."""
        return [gradient for group in self._groups for gradient in group.gradients()]

    @paddle.no_grad()
    def weight_norm(self) -> float:
        return float(self.ops.norm(list(self.weights.values())))

    @paddle.no_grad()
    def step(self, number: int, lr: float) -> None:
        norm = self.ops.norm(self.gradients()) / self.loss_scale
        factor = paddle.clip(self.settings.clip / (norm + 1e-6), max=1.0) / self.loss_scale
        rate = paddle.full([1], lr)
        if self.ops.precision == "fp16":  # a step that overflowed leaves the weights as they are
            finite = norm.isfinite()
            factor = paddle.where(finite, factor, paddle.zeros_like(factor))
            rate = rate * finite.astype("float32")
            self.loss_scale = paddle.where(finite, self.loss_scale * LOSS_SCALE_GROWTH, self.loss_scale / 2)
        for group in self._groups:
            group.update(AdamStep(rate, number, factor))
        self.ops.weights_updated()


def learning_rate(settings: TrainSettings, step: int, steps: int, steps_per_epoch: int) -> float:
    """The rate of `step`, counted from 0, in a run of `steps`."""
    assert settings.lr is not None
    warmup = int(settings.warmup * steps)
    if step < warmup:
        return settings.lr * (step + 1) / warmup
    shares = {
        "linear": (steps - step) / (steps - warmup),
        "constant": 1.0,
        "exponential": EXPONENTIAL_DECAY ** (step // steps_per_epoch),
    }
    return settings.lr * shares[settings.schedule]
