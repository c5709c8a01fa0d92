"""Training an encoder and a head through a template."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from medcls.compute import paddle
from medcls.errors import MedclsError
from medcls.inference import Model
from medcls.inference.prompting import MOST_UNKNOWN
from medcls.models.encoder import Inputs, embed, transform
from medcls.models.prompt_network import PromptNetwork
from medcls.prompts.encoding import Prompts
from medcls.prompts.packing import Prompt, pack, with_a_label
from medcls.training.frozen_cache import LARGEST_CACHE, FrozenOutputs, RowsInUse
from medcls.training.plan import Plan, TrainingSet

logger = logging.getLogger(__name__)


class Example(NamedTuple):
    number: int
    prompt: Prompt


class TrainingBatch(NamedTuple):
    inputs: Inputs
    targets: list[paddle.Tensor]  # the target's `loss_inputs`
    frozen_output: paddle.Tensor | None  # [tokens, hidden], when it was cached


class PromptTask:
    def __init__(self, model: Model, network: PromptNetwork, plan: Plan, examples: TrainingSet) -> None:
        (documents, soft_labels), settings = examples, plan.recipe.train
        self.prior_correction, self.target = plan.recipe.prior_correction, plan.target
        self._model, self.network, self.settings, self.ops = model, network, settings, network.ops
        self.prompts = Prompts(network.prompter, documents)
        self.targets = self.target.truth(documents)
        self.soft_labels = soft_labels
        # The other segments are context.
        self.counted = self.target.known(self.targets) if soft_labels is None else soft_labels.any(1)
        self.labelled = with_a_label(self.prompts.spans, self.counted)
        if (share := self.prompts.unknown_share) > MOST_UNKNOWN:
            raise MedclsError(
                f"{share:.0%} of the training text is outside the backbone's vocabulary. "
                "Choose a backbone= for its language."
            )
        if cut := self.prompts.cut.sum():
            logger.warning(
                "%d training texts were trimmed to fit max_length=%d.", cut, plan.recipe.max_length
            )

        body, layers = network.body, list(network.body.encoder.layers)
        self.frozen_layers, self.trained_layers = (
            layers[: settings.freeze or 0],
            layers[settings.freeze or 0 :],
        )
        if settings.freeze is None:
            prompter, words = network.prompter, network.head.words
            label_tokens = [] if words is None else [words[0].numpy()]
            used = [self.prompts.tokens, prompter.cls, prompter.sep, *prompter.fixed, *label_tokens]
            body.embeddings["word_embeddings"] = RowsInUse(body.embeddings.word_embeddings, used)
        else:
            trained = {weight.name for layer in self.trained_layers for weight in layer.parameters()}
            for weight in body.parameters():
                weight.stop_gradient = weight.name not in trained

    def __len__(self) -> int:
        return len(self.labelled)

    def examples(self, indices: np.ndarray, noise: np.random.Generator) -> tuple[list[Example], int]:
        examples = []
        for index in indices:
            segments = np.arange(*self.prompts.spans[self.labelled[index]])
            if self.settings.drop_sentences:
                # Each abstract loses its own share, up to twice the setting, so whole ones are seen too.
                kept = noise.random(len(segments)) >= noise.uniform(0, 2 * self.settings.drop_sentences)
                segments = segments[kept] if kept.any() else segments
            examples.append(Example(index, self.prompts.build(segments)))
        return examples, sum(int(self.counted[example.prompt.segments].sum()) for example in examples)

    def upload(self, examples: Sequence[Example]) -> TrainingBatch:
        numbers, prompts = zip(*examples, strict=True)
        segments = np.concatenate([prompt.segments for prompt in prompts])
        soft = None if self.soft_labels is None else self.soft_labels[segments]
        targets = self.target.loss_inputs(self.targets[segments], soft)
        if self.settings.loose_headings:
            targets[0][self._absent_labels[self.prompts.owner[segments]]] = 0
        cached = paddle.to_tensor(self._cache.read(numbers)) if self._cache else None
        return TrainingBatch(Inputs.of(pack(prompts), self.ops), list(map(paddle.to_tensor, targets)), cached)

    def loss(self, batch: TrainingBatch, noise: np.random.Generator) -> paddle.Tensor:
        inputs, targets, hidden = batch
        if self.settings.freeze is None:
            hidden = embed(self.network.body, inputs, self.ops, noise)
        elif hidden is None:
            hidden = self._frozen_output(inputs)
        recompute = self.settings.recompute
        hidden = transform(
            self.trained_layers, hidden, inputs, self.ops, noise, to_slots=True, recompute=recompute
        )
        return self.target.loss(self.network.classify(hidden), *targets).sum()

    def model(self) -> Model:
        return self._model

    def finish(self) -> Model:
        """Drop whatever only training needed, leaving the model ready to save."""
        if self.prior_correction:  # favours rare labels, which macro-F1 rewards
            counts = np.bincount(self.targets[self.targets >= 0], minlength=self.network.label_count)
            bias = self.network.head.bias
            bias.set_value((bias.numpy() - self.prior_correction * np.log(counts.clip(1))).astype(np.float32))
        embeddings = self.network.body.embeddings
        self.network.head.fold(embeddings.word_embeddings)
        if isinstance(embeddings.word_embeddings, RowsInUse):
            embeddings["word_embeddings"] = embeddings.word_embeddings.merged()
        if cache := vars(self).get("_cache"):
            cache.close()
        return self._model

    def _frozen_output(self, inputs: Inputs) -> paddle.Tensor:
        """Without dropout, so that it is the same in every epoch."""
        with paddle.no_grad(), self.ops.autocast():
            hidden = embed(self.network.body, inputs, self.ops)
            return transform(self.frozen_layers, hidden, inputs, self.ops, to_slots=False).astype("float32")

    @cached_property
    def _absent_labels(self) -> np.ndarray:
        """[documents, labels]. Authors who write no Objective heading still state one, under Background."""
        absent = np.ones((len(self.prompts.document_starts) - 1, len(self.target.labels)), bool)
        known = self.targets >= 0
        absent[self.prompts.owner[known], self.targets[known]] = False
        return absent

    @cached_property
    def _cache(self) -> FrozenOutputs | None:
        settings, width = self.settings, self.network.config.hidden_size
        visits = (
            settings.max_steps * (settings.batch_size or 1) / len(self)
            if settings.max_steps
            else settings.epochs
        )
        if not self.frozen_layers or settings.drop_sentences or self.ops.on_gpu or (visits or 0) <= 1:
            return None
        prompts, size = [], 0
        for index in self.labelled:
            prompts.append(self.prompts[index])
            if (size := size + len(prompts[-1].tokens) * width * 4) > LARGEST_CACHE:
                return None

        def compute(group: list[Prompt]) -> np.ndarray:
            return self._frozen_output(Inputs.of(pack(group), self.ops)).numpy()

        return FrozenOutputs(prompts, compute, width, self.network.batch_tokens)
