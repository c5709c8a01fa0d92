"""Training an encoder and a head through a template."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from medcls.compute import paddle
from medcls.inference import Model
from medcls.models.encoder import Inputs, Noise, embed
from medcls.models.frozen_outputs import FrozenOutputs
from medcls.models.prompt_network import PromptNetwork
from medcls.progress import progress
from medcls.prompts.encoding import Prompts
from medcls.prompts.packing import Batch, Grid, Prompt, offsets, pack, run_batches, with_a_label
from medcls.prompts.windows import pool_windows
from medcls.targets import Calibration, Scores
from medcls.training.plan import Plan, TrainingSet
from medcls.training.rows_in_use import RowsInUse

WINDOW_TOKENS = 512  # of a long text, that a step keeps gradients for; never under two windows
TELLING, OTHERS = 3, 4  # sentences of a text in each step, where the telling ones are known
NO_WINDOW = -1e4


class Window(NamedTuple):
    """One sequence. An example is a list of them: those of a long text, or just one."""

    prompt: Prompt
    luck: float = 1.0  # multiplies its claim to be trained on
    stands_for: float = 1.0  # how many of its text's windows, when it is one of a sample


class TrainingBatch(NamedTuple):
    inputs: Inputs
    frozen_output: paddle.Tensor | None  # [tokens, hidden], when it was cached
    targets: list[paddle.Tensor]  # the target's `loss_inputs`
    weights: paddle.Tensor | None  # [segments]
    # With long texts: their windows' slots [texts, most], a mask on those [texts, most, 1], and the pooled
    # scores of the windows that were read without gradients [texts, 1, labels].
    pooling: list[paddle.Tensor]


class PromptTask:
    def __init__(
        self,
        model: Model,
        network: PromptNetwork,
        plan: Plan,
        examples: TrainingSet,
        prompts: Prompts,
        promise: np.ndarray | None,
    ) -> None:
        """`promise` [sequences] says how telling each sentence is, where texts are read by sentence."""
        (documents, self.soft_labels), settings = examples, plan.recipe.train
        self.prior_correction, self.target = plan.recipe.prior_correction, plan.target
        self._model, self.network, self.settings, self.ops = model, network, settings, network.ops
        self.prompts, self.promise = prompts, promise
        self.truth = self.target.truth(documents)
        weights = np.array([document.weight for document in documents], np.float32)
        self.weights = None if (weights == 1).all() else weights[prompts.owner]
        # The other segments are context.
        self.counted = self.target.known(self.truth) if self.soft_labels is None else self.soft_labels.any(1)
        joint = network.prompter.template.joint
        starts = np.arange(len(prompts) + 1) if joint else prompts.window_starts
        labelled = with_a_label(prompts.spans[starts[:-1]], self.counted)
        self.ranges = np.stack([starts[labelled], starts[labelled + 1]], 1)  # [examples, 2] of sequences

        body = network.body
        if settings.freeze is None:
            prompter, words = network.prompter, self.network.head.words
            label_tokens = [] if words is None else [words[0].numpy()]
            used = [prompts.tokens, prompter.cls, prompter.sep, *prompter.fixed, *label_tokens]
            body.embeddings["word_embeddings"] = RowsInUse(body.embeddings.word_embeddings, used)
        else:
            trained = {weight.name for layer in network.upper_layers for weight in layer.parameters()}
            for weight in body.parameters():
                weight.stop_gradient = weight.name not in trained
            self._compute_frozen_layers()

    def __len__(self) -> int:
        return len(self.ranges)

    def examples(self, indices: np.ndarray, noise: np.random.Generator) -> tuple[list[list[Window]], int]:
        examples = []
        for first, stop in self.ranges[indices]:
            if self.settings.drop_sentences:
                # Each abstract loses its own share, up to twice the setting, so whole ones are seen too.
                segments = np.arange(*self.prompts.spans[first])
                kept = noise.random(len(segments)) >= noise.uniform(0, 2 * self.settings.drop_sentences)
                examples.append([Window(self.prompts.build(segments[kept] if kept.any() else segments))])
            elif self.promise is not None:
                order = first + np.argsort(-self.promise[first:stop], kind="stable")
                rest = noise.permutation(order[TELLING:])
                examples.append(
                    [Window(self.prompts[number]) for number in order[:TELLING]]
                    + [
                        Window(self.prompts[at], stands_for=max(1, len(rest) / OTHERS))
                        for at in rest[:OTHERS]
                    ]
                )
            else:
                # Dividing by an exponential draw turns taking the largest claims into sampling by them.
                luck = 1 / noise.standard_exponential(stop - first) if stop > first + 1 else [1.0]
                examples.append([Window(self.prompts[first + at], own) for at, own in enumerate(luck)])
        return examples, sum(int(self.counted[example[0].prompt.segments].sum()) for example in examples)

    def upload(self, examples: Sequence[list[Window]]) -> TrainingBatch:
        segments = np.concatenate([example[0].prompt.segments for example in examples])
        soft = None if self.soft_labels is None else self.soft_labels[segments]
        targets = self.target.loss_inputs(self.truth[segments], soft)
        if self.settings.loose_headings:
            targets[0][self._absent_labels[self.prompts.owner[segments]]] = 0
        pooling = []
        if max(map(len, examples)) > 1:
            examples, others = self._telling_windows(examples)
            grid = Grid.of(offsets(list(map(len, examples))))
            shares = np.log(
                [window.stands_for for example in examples for window in example], dtype=np.float32
            )
            pooling = [grid.tokens, (grid.mask[:, 0, 0] + shares[grid.tokens])[..., None], others[:, None]]
        return TrainingBatch(
            *self._inputs(pack([window.prompt for example in examples for window in example])),
            list(map(paddle.to_tensor, targets)),
            None if self.weights is None else paddle.to_tensor(self.weights[segments]),
            list(map(paddle.to_tensor, pooling)),
        )

    def loss(self, batch: TrainingBatch, noise: np.random.Generator) -> paddle.Tensor:
        scores = self._scores(batch.inputs, batch.frozen_output, noise)
        if batch.pooling:  # as `pool_windows` does
            slots, mask, others = batch.pooling
            scores = paddle.concat(
                [paddle.gather_nd(scores, slots.unsqueeze(-1)) + mask, others], 1
            ).logsumexp(1)
        losses = self.target.loss(scores, *batch.targets)
        return (losses if batch.weights is None else losses * batch.weights).sum()

    def model(self) -> Model:
        return self._model

    def finish(self) -> Model:
        """Drop whatever only training needed, leaving the model ready to save."""
        if self.prior_correction:  # favours rare labels, which macro-F1 rewards
            counts, bias = self.target.indicator(self.truth).sum(0), self.network.head.bias
            bias.set_value((bias.numpy() - self.prior_correction * np.log(counts.clip(1))).astype(np.float32))
        embeddings = self.network.body.embeddings
        self.network.head.fold(embeddings.word_embeddings)
        if isinstance(embeddings.word_embeddings, RowsInUse):
            embeddings["word_embeddings"] = embeddings.word_embeddings.merged()
        return self._model

    def _telling_windows(self, texts: Sequence[list[Window]]) -> tuple[list[list[Window]], np.ndarray]:
        """A few windows of each text, and the pooled scores of its others [texts, labels].

        Every window is read, but only these few keep their activations, so memory does not grow with length.
        They are drawn in proportion to the size of their gradients.
        """
        most, kept = max(2, WINDOW_TOKENS // self.network.prompter.max_length), list(texts)
        others = np.full((len(texts), self.network.label_count), NO_WINDOW, np.float32)
        long = [index for index, text in enumerate(texts) if len(text) > most and self.promise is None]
        windows = [window.prompt for index in long for window in texts[index]]
        starts = offsets([len(texts[index]) for index in long])
        read = np.empty((len(windows), self.network.label_count), np.float32)
        with paddle.no_grad(), self.ops.autocast():
            for slots, inputs in run_batches(windows, self._inputs, self.network.batch_tokens):
                read[slots] = self._scores(*inputs).numpy()
        for index, scores in zip(long, np.split(read, starts[1:-1]), strict=False):
            segment, pooled = texts[index][0].prompt.segments, pool_windows(scores, [0])
            wanted = (
                self.target.indicator(self.truth[segment])
                if self.soft_labels is None
                else self.soft_labels[segment]
            )
            errors = self.target.answer(Scores.of(pooled), Calibration()).probabilities - wanted
            luck = [window.luck for window in texts[index]]
            claims = (np.abs(errors) * np.exp(scores - pooled)).sum(1) * luck
            order = np.argsort(-claims, kind="stable")
            kept[index] = [texts[index][at] for at in order[:most]]
            others[index] = pool_windows(scores[order[most:]], [0])
        return kept, others

    def _inputs(self, batch: Batch) -> tuple[Inputs, paddle.Tensor | None]:
        inputs = Inputs.of(batch, self.ops)
        return inputs, None if self._varies else self.network.recall_lower(batch, inputs)

    def _scores(self, inputs: Inputs, hidden: paddle.Tensor | None, noise: Noise = None) -> paddle.Tensor:
        """[slots, labels]"""
        if self.settings.freeze is None:
            hidden = embed(self.network.body, inputs, self.ops, noise)
        elif hidden is None:
            with paddle.no_grad(), self.ops.autocast():
                hidden = self.network.lower(inputs, self.ops).astype("float32")
        hidden = self.network.upper(hidden, inputs, self.ops, noise, self.settings.recompute)
        return self.network.classify(hidden, inputs)

    @cached_property
    def _absent_labels(self) -> np.ndarray:
        """[documents, labels]. Authors who write no Objective heading still state one, under Background."""
        absent = np.ones((len(self.prompts.document_starts) - 1, len(self.target.labels)), bool)
        known = self.truth >= 0
        absent[self.prompts.owner[known], self.truth[known]] = False
        return absent

    @property
    def _varies(self) -> bool:
        """Whether the sequences differ from epoch to epoch."""
        return bool(self.settings.drop_sentences) or self.promise is not None

    def _compute_frozen_layers(self) -> None:
        """All now, and in a fixed order, so that a resumed run gets the very same bits."""
        network, settings = self.network, self.settings
        steps = (settings.max_steps or 0) * (settings.batch_size or 1)
        repeats = steps > len(self) if steps else (settings.epochs or 0) > 1
        if not network.frozen or self._varies or self.ops.on_gpu or not (repeats or network.kept):
            return
        network.kept, done = network.kept or FrozenOutputs(), 0
        with progress("Frozen layers", int(np.diff(self.prompts.spans).sum())) as report:
            for slots, _ in run_batches(self.prompts, self._inputs, network.batch_tokens):
                report(done := done + len(slots), "")
                if network.kept.is_full:
                    return
