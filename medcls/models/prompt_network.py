"""An encoder behind a template, with a head, a probe or both: the model of every recipe with a backbone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from medcls.compute import Ops, paddle
from medcls.inference import Manifest
from medcls.inference.prompting import TOKENIZER_FILE, PromptScorer
from medcls.models.backbones import EncoderConfig
from medcls.models.encoder import Encoder, Inputs, Noise, embed, encoder_layers, transform
from medcls.models.heads import Head, read_out
from medcls.models.weights import FILE_NAME, load_weights, save_weights
from medcls.prompts.encoding import Prompter
from medcls.prompts.packing import Batch, offsets

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 16384  # on a CPU, activations should stay in its cache


class PromptNetwork(PromptScorer, paddle.nn.Layer):
    """The lowest `frozen` layers are computed once. Above those, head and probe each have their own."""

    def __init__(
        self, config: EncoderConfig, body: Encoder, prompter: Prompter, ops: Ops, frozen: int = 0
    ) -> None:
        super().__init__()
        self.config, self.prompter, self.ops, self.frozen = config, prompter, ops, frozen
        self.body = body
        self.head: Any = None  # a `Head`, unless there is only a probe
        self.untrained: paddle.nn.Layer | None = None  # in a blend: the upper layers that the probe reads
        self.batch_tokens = GPU_BATCH_TOKENS if ops.on_gpu else CPU_BATCH_TOKENS
        self.stored: np.ndarray | None = None  # the file it was loaded from, if memory holds only bf16 copies

    def outputs(
        self, inputs: Inputs, ops: Ops, classify: Callable[[Any, Inputs], Any], lower: Any = None
    ) -> list[Any]:
        """What `run_batch` gives, through any `ops`. `lower` is the frozen layers' output, if known."""
        lower = self.lower(inputs, ops) if lower is None else lower
        found, probed = [], self.upper_layers
        if self.head is not None:
            found.append(classify(self.upper(lower, inputs, ops), inputs))
            if self.untrained is None:
                return found
            probed = list(self.untrained.encoder.layers)
        return [*found, lower, transform(probed, lower, inputs, ops, to_slots=False)]

    @property
    def label_count(self) -> int:  # type: ignore[override]
        return 0 if self.head is None else self.head.bias.shape[0]

    @property
    def upper_layers(self) -> list[paddle.nn.Layer]:
        return list(self.body.encoder.layers)[self.frozen :]

    def lower(self, inputs: Inputs, ops: Ops) -> Any:
        """[tokens, hidden]. It has no dropout, so it is the same in every epoch."""
        layers = list(self.body.encoder.layers)[: self.frozen]
        return transform(layers, embed(self.body, inputs, ops), inputs, ops, to_slots=False)

    def upper(
        self, lower: Any, inputs: Inputs, ops: Ops, noise: Noise = None, recompute: bool = False
    ) -> Any:
        """[slots, hidden]; for pairs, [tokens, hidden]."""
        to_slots = inputs.pairs is None
        return transform(self.upper_layers, lower, inputs, ops, noise, to_slots=to_slots, recompute=recompute)

    def recall_lower(self, batch: Batch, inputs: Inputs) -> paddle.Tensor | None:
        """`lower`, where outputs are kept: only sequences that are new cost anything."""
        if self.kept is None:
            return None

        def compute(new: Batch) -> list[np.ndarray]:
            with paddle.no_grad():
                lower = self.lower(inputs if new is batch else Inputs.of(new, self.ops), self.ops)
            return np.split(lower.numpy(), new.starts[1:-1])

        return paddle.to_tensor(self.kept.of(batch, compute).reshape(len(batch.tokens), -1))

    def classify(self, hidden: paddle.Tensor, inputs: Inputs) -> paddle.Tensor:
        """[slots, labels]"""
        with paddle.amp.auto_cast(enable=False):  # small, and its differences decide the label
            return self.head(
                *read_out(hidden.astype("float32"), inputs), self.body.embeddings.word_embeddings
            )

    def run_batch(self, batch: Batch) -> list[np.ndarray]:
        inputs = Inputs.of(batch, self.ops)
        outputs = self.outputs(inputs, self.ops, self.classify, self.recall_lower(batch, inputs))
        return [output.astype("float32").numpy() for output in outputs]

    def read_batch(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Where the probe's states are kept, a text that was read before goes only through tuned layers."""
        if self.kept_states is None:
            return super().read_batch(batch)
        scores = np.empty((0 if self.label_count else len(batch.slots), self.label_count), np.float32)

        def compute(new: Batch) -> list[np.ndarray]:
            nonlocal scores
            own, means = PromptScorer.read_batch(self, new)
            scores = own if new is batch else scores
            return np.split(means, offsets([len(prompt.texts) for prompt in new.prompts])[1:-1])

        means = self.kept_states.of(batch, compute).reshape(len(batch.texts), 2, -1)
        if len(scores) < len(batch.slots):
            lower = self.recall_lower(batch, inputs := Inputs.of(batch, self.ops))
            lower = self.lower(inputs, self.ops) if lower is None else lower
            scores = self.classify(self.upper(lower, inputs, self.ops), inputs).numpy()
        return scores, means

    @contextmanager
    def session(self) -> Iterator[None]:
        with self.ops.session(), self.ops.autocast(), paddle.no_grad():
            yield

    def join(self, other: "PromptNetwork") -> None:
        """Take over a probe that has the same prompter and frozen layers."""
        self.probe, self.untrained = other.probe, _stack(paddle.nn.LayerList(other.upper_layers))

    def describe(self) -> dict[str, Any]:
        """The manifest's `network`."""
        described: dict[str, Any] = {"encoder": asdict(self.config)}
        described |= {} if self.head is None else {"transform": self.head.transform}
        return described | ({"frozen": self.frozen} if self.probe else {})

    def save(self, folder: Path) -> None:
        if self.stored is None:
            save_weights(self, folder)
        else:
            (folder / FILE_NAME).write_bytes(self.stored.data)
        self.save_companions(folder)

    def save_companions(self, folder: Path) -> None:
        """The files that an export has too."""
        (folder / TOKENIZER_FILE).write_text(self.prompter.tokenizer.to_str(), encoding="utf-8")
        if self.probe:
            self.probe.save(folder)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, prompter: Prompter, ops: Ops) -> "PromptNetwork":
        config, frozen = EncoderConfig(**manifest.network["encoder"]), manifest.network.get("frozen", 0)
        body = Encoder(config, segment_types=1 + bool(prompter.second_segment))
        model = cls(config, body, prompter, ops, frozen)
        if manifest.has_head:
            model.head = Head(config, len(manifest.labels), manifest.network["transform"], prompter.compares)
            if manifest.has_probe:
                model.untrained = _stack(encoder_layers(config, config.layers - frozen))
        load_weights(model, folder, ops)
        if not all(weight._is_initialized() for weight in model.parameters()):
            model.stored = np.memmap(folder / FILE_NAME, mode="r")  # takes no memory, and outlives deletion
        return model


def _stack(layers: paddle.nn.LayerList) -> paddle.nn.Layer:
    """Under the names that an encoder gives its layers."""
    return paddle.nn.LayerDict({"encoder": paddle.nn.LayerDict({"layers": layers})})
