"""The one training loop."""

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from medcls.compute import Ops, paddle
from medcls.inference import Model
from medcls.progress import progress
from medcls.training.checkpoints import Checkpoints
from medcls.training.distributed import Processes
from medcls.training.interrupts import Diverged, deferred_interrupt
from medcls.training.optimizer import Optimizer, learning_rate
from medcls.training.plan import History, Plan

logger = logging.getLogger(__name__)

ORDER, AUGMENTATION, DROPOUT = range(3)  # independent streams of one seed
WARM_STEPS, TIMED_STEPS = 2, 6  # the first steps also build kernels
GPU_STEPS_BETWEEN_READS = 20  # reading a loss waits for the card


class Task(Protocol):
    """What the loop needs from a model and its data."""

    network: paddle.nn.Layer

    def __len__(self) -> int:
        """The number of examples in an epoch."""

    def examples(self, indices: np.ndarray, noise: np.random.Generator) -> tuple[list[Any], int]:
        """These examples, augmented, and the number of labels in them."""

    def upload(self, examples: Sequence[Any]) -> Any:
        """One batch, on the device."""

    def loss(self, batch: Any, noise: np.random.Generator) -> paddle.Tensor:
        """Summed over the batch's labels."""

    def model(self) -> Model:
        """It scores with the weights as they now stand."""


def train(task: Task, plan: Plan, ops: Ops, folder: Path | None) -> History:
    """Train from the latest checkpoint in `folder`, and end at the best epoch, or else the last.

    With dev data there must be a folder: the best epoch is kept in it.
    """
    settings, seed = plan.recipe.train, plan.recipe.seed
    assert settings.batch_size and (settings.epochs or settings.max_steps)
    examples, labels = f"{len(task):,}", len(plan.target.labels)
    logger.info("Training on %s examples of %d labels (%s, %s).", examples, labels, ops.device, ops.precision)
    validates = any(document.is_labelled for document in plan.splits.dev)
    processes, optimizer = Processes(plan.recipe.device), Optimizer(task.network, settings, ops)
    batch_size = settings.batch_size * processes.count
    steps_per_epoch = math.ceil(len(task) / batch_size)
    steps = settings.max_steps or steps_per_epoch * (settings.epochs or 1)
    checkpoints = Checkpoints(folder) if folder and processes.leads else None
    history = _resume(checkpoints, optimizer, processes)
    task.model().manifest.train_seconds += history.seconds  # of earlier attempts
    first_step, started, saved = len(history.losses), time.monotonic() - history.seconds, time.monotonic()
    unread: list[paddle.Tensor] = []
    can_save = checkpoints is not None and processes.count == 1  # a launcher stops its processes at once

    with deferred_interrupt(can_save) as interrupt, progress("Training", steps) as report:
        for step in range(first_step, steps):
            if settings.patience and history.epochs_without_gain >= settings.patience:
                logger.info("Stopping early: no gain on dev for %d epochs.", settings.patience)
                break
            epoch, turn = divmod(step, steps_per_epoch)
            if turn == 0 or step == first_step:
                order = np.random.default_rng([seed, ORDER, epoch]).permutation(len(task))
            indices = order[turn * batch_size : (turn + 1) * batch_size]
            unread.append(_backward(task, indices, optimizer, processes, seed, step))
            optimizer.step(step + 1, learning_rate(settings, step, steps, steps_per_epoch))

            if step == first_step + WARM_STEPS - 1:
                warm = time.monotonic()
            elif plan.on_pace and step == first_step + WARM_STEPS + TIMED_STEPS - 1:
                plan.on_pace(
                    (time.monotonic() - warm) / TIMED_STEPS * steps_per_epoch / len(plan.splits.train)
                )
            last = step + 1 == steps
            epoch_over = turn + 1 == steps_per_epoch or last
            if ops.on_gpu and not (epoch_over or interrupt.is_set()) and (step + 1) % GPU_STEPS_BETWEEN_READS:
                continue
            history.losses += _read_losses(unread, step + 1)
            report(step + 1, f"epoch {epoch + 1}, loss {np.mean(history.losses[-50:]):.3f}")
            if validates and epoch_over:
                _check_finite(optimizer.weight_norm(), step + 1)
                score = processes.ask_leader(_dev_score(task.model(), plan) if processes.leads else None)
                history.validations.append((step + 1, score))
                logger.info("Epoch %d: %s %.4f on dev.", epoch + 1, settings.metric, score)
            history.seconds = time.monotonic() - started
            due = history.best_step == step + 1 or time.monotonic() - saved >= settings.checkpoint_seconds
            stopping = interrupt.is_set()
            if checkpoints and (stopping or (due and not last)):
                _check_finite(optimizer.weight_norm(), step + 1)  # or it would replace the last good one
                checkpoints.write(history, optimizer.state())
                saved = time.monotonic()
            if stopping:
                break

    _check_finite(optimizer.weight_norm(), len(history.losses))  # no loss has seen the last update
    if checkpoints and history.best_step and history.best_step != len(history.losses):
        checkpoints.read(history.best_step, optimizer.state())
        ops.weights_changed()
    return history


def _backward(
    task: Task, indices: np.ndarray, optimizer: Optimizer, processes: Processes, seed: int, step: int
) -> paddle.Tensor:
    """Leave on every process the gradient of the whole batch's mean loss, and return that loss."""
    examples, label_count = task.examples(indices, np.random.default_rng([seed, AUGMENTATION, step]))
    mine, passes = examples[processes.rank :: processes.count], optimizer.settings.accumulate
    # A process left without an example, in an epoch's last batch, still owes the others gradients: zeros.
    weight = 1 / max(label_count, 1) if mine else 0.0
    mine = mine or examples[:1]
    batches = [task.upload(mine[start::passes]) for start in range(min(passes, len(mine)))]
    noise = np.random.default_rng([seed, DROPOUT, step, processes.rank])
    if optimizer.ops.on_gpu:
        paddle.seed(int(noise.integers(1, 2**31)))
    total = paddle.zeros([])
    for batch in batches:
        with optimizer.ops.autocast():
            loss = task.loss(batch, noise) * weight
        (loss * optimizer.loss_scale).backward()
        total += loss.detach()
    processes.add_up([total, *optimizer.gradients()])
    return total


def _dev_score(model: Model, plan: Plan) -> float:
    known = plan.target.known(truth := plan.target.truth(plan.splits.dev))
    scores = plan.target.measure(truth[known], model.answers(plan.splits.dev).take(known))
    return scores[plan.recipe.train.metric]


def _read_losses(unread: list[paddle.Tensor], step: int) -> list[float]:
    losses = paddle.stack(unread).tolist()
    unread.clear()
    _check_finite(sum(losses), step)
    return losses


def _check_finite(value: float, step: int) -> None:
    if not math.isfinite(value):
        raise Diverged(
            f"The loss or the weights stopped being numbers by step {step}. "
            "Lower train.lr, or set precision=fp32."
        )


def _resume(checkpoints: Checkpoints | None, optimizer: Optimizer, processes: Processes) -> History:
    history = History()
    if checkpoints and (step := checkpoints.latest_step()):
        logger.info("Resuming after step %d.", step)
        history = checkpoints.read(step, optimizer.state())
    processes.copy_leader([tensor.detach() for tensor in optimizer.state().values()])
    optimizer.ops.weights_changed()
    return History(**processes.ask_leader(vars(history)))
