"""An encoder and a head behind a template: the model of every prompt and fine-tuning recipe."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from medcls.compute import Ops, paddle
from medcls.data import Document
from medcls.inference import Manifest
from medcls.inference.prompting import TOKENIZER_FILE, PromptScorer
from medcls.models.backbones import EncoderConfig
from medcls.models.encoder import Encoder, Inputs, encode
from medcls.models.heads import Head, read_out
from medcls.models.weights import FILE_NAME, load_weights, save_weights
from medcls.prompts.encoding import Prompter
from medcls.prompts.packing import Batch
from medcls.targets import Scores

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 16384  # on a CPU, activations should stay in its cache


class PromptNetwork(PromptScorer, paddle.nn.Layer):
    def __init__(
        self, config: EncoderConfig, body: Encoder, head: Head, prompter: Prompter, ops: Ops
    ) -> None:
        super().__init__()
        self.config, self.prompter, self.ops = config, prompter, ops
        self.body, self.head = body, head
        self.label_count = head.bias.shape[0]
        self.batch_tokens = GPU_BATCH_TOKENS if ops.on_gpu else CPU_BATCH_TOKENS
        self.stored: np.ndarray | None = None  # the file it was loaded from, if memory holds only bf16 copies

    def forward(self, inputs: Inputs) -> paddle.Tensor:
        """[slots, labels]"""
        return self.classify(encode(self.body, inputs, self.ops), inputs)

    def classify(self, hidden: paddle.Tensor, inputs: Inputs) -> paddle.Tensor:
        with paddle.amp.auto_cast(enable=False):  # small, and its differences decide the label
            return self.head(
                *read_out(hidden.astype("float32"), inputs), self.body.embeddings.word_embeddings
            )

    def score_batch(self, batch: Batch) -> np.ndarray:
        return self(Inputs.of(batch, self.ops)).numpy()

    def scores(self, documents: Sequence[Document]) -> Scores:
        with self.ops.session(), self.ops.autocast(), paddle.no_grad():
            return super().scores(documents)

    def describe(self) -> dict[str, Any]:
        """The manifest's `network`."""
        return {"encoder": asdict(self.config), "transform": self.head.transform}

    def save(self, folder: Path) -> None:
        if self.stored is None:
            save_weights(self, folder)
        else:
            (folder / FILE_NAME).write_bytes(self.stored.data)
        (folder / TOKENIZER_FILE).write_text(self.prompter.tokenizer.to_str(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, prompter: Prompter, ops: Ops) -> "PromptNetwork":
        config = EncoderConfig(**manifest.network["encoder"])
        head = Head(config, len(manifest.labels), manifest.network["transform"], prompter.compares)
        model = cls(
            config, Encoder(config, segment_types=1 + bool(prompter.second_segment)), head, prompter, ops
        )
        load_weights(model, folder, ops)
        if not all(weight._is_initialized() for weight in model.parameters()):
            model.stored = np.memmap(folder / FILE_NAME, mode="r")  # takes no memory, and outlives deletion
        return model
