"""One layer serves every head: an optional pretrained transform, then a vector and a bias for each label."""

from typing import Literal

import numpy as np

from medcls.compute import paddle
from medcls.models.backbones import Backbone, EncoderConfig
from medcls.prompts.verbalizer import Verbalizer

nn = paddle.nn

Transform = Literal["mts", "mlm"] | None  # the pretraining head whose first layers are reused


class Head(paddle.nn.Layer):
    def __init__(self, config: EncoderConfig, label_count: int, transform: Transform) -> None:
        super().__init__()
        self.transform = transform
        width = config.embedding_size if transform == "mlm" else config.hidden_size
        self.dense = nn.Linear(config.hidden_size, width) if transform else None
        self.norm = nn.LayerNorm(width, config.layer_norm_eps) if transform == "mlm" else None
        self.vectors = self.create_parameter([label_count, width])
        self.bias = self.create_parameter([label_count], is_bias=True)
        # While set, the vectors are read from the word embeddings, which they train as the papers' do.
        self.words: tuple[paddle.Tensor, paddle.Tensor] | None = None

    def features(self, hidden: paddle.Tensor) -> paddle.Tensor:
        if self.dense is not None:
            hidden = nn.functional.gelu(self.dense(hidden))
        return hidden if self.norm is None else self.norm(hidden)

    def label_vectors(self, embeddings: paddle.nn.Layer) -> paddle.Tensor:
        if self.words is None:
            return self.vectors
        tokens, weights = self.words
        return weights @ embeddings(tokens)

    def forward(self, hidden: paddle.Tensor, embeddings: paddle.nn.Layer = None) -> paddle.Tensor:
        """[slots, hidden] → [slots, labels]. The word embeddings are needed only while `words` is set."""
        return (
            paddle.matmul(self.features(hidden), self.label_vectors(embeddings), transpose_y=True) + self.bias
        )

    def fold(self, embeddings: paddle.nn.Layer) -> None:
        """Fix the label vectors as they now stand, so that a saved model needs no label words."""
        self.vectors.set_value(self.label_vectors(embeddings).detach())
        self.words = None


def linear_head(config: EncoderConfig, label_count: int, seed: int) -> Head:
    head = Head(config, label_count, None)
    head.vectors.set_value(np.random.default_rng(seed).normal(0, 0.02, head.vectors.shape).astype(np.float32))
    return head


def word_head(backbone: Backbone, transform: Transform, verbalizer: Verbalizer, tie: bool) -> Head:
    """Scores the label words as pretraining would. Untied, the vectors start there and train alone."""
    weights = backbone.weights
    head = Head(backbone.config, len(verbalizer.weights), transform)
    if transform:
        for name, parameter in head.named_parameters():
            if "." in name:
                parameter.set_value(weights[f"{transform}.{name}"])
        head.bias.set_value(verbalizer.weights @ weights[f"{transform}.bias"][verbalizer.tokens])
    own_decoder = transform == "mlm" and "mlm.decoder" in weights
    table = weights["mlm.decoder" if own_decoder else "embeddings.word_embeddings.weight"]
    vectors = verbalizer.weights @ table[verbalizer.tokens]
    projected = vectors.shape[1] != head.vectors.shape[1]  # small ELECTRAs have narrower embeddings
    head.vectors.set_value(vectors @ weights["embeddings_project.weight"] if projected else vectors)
    if tie and not (own_decoder or projected or verbalizer.wordless.any()):
        head.words = paddle.to_tensor(verbalizer.tokens), paddle.to_tensor(verbalizer.weights)
        head.vectors.stop_gradient = True
        head.bias.stop_gradient = transform is None
    return head


def start_from_examples(head: Head, wordless: np.ndarray, means: np.ndarray) -> None:
    """Point each wordless label at the mean features of its examples. `means` is [labels, width]."""
    vectors, bias, centre = head.vectors.numpy(), head.bias.numpy(), means.mean(0)
    # Features share a large common part; only the difference from it tells labels apart.
    directions = means - centre
    vectors[wordless] = (directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-6))[wordless]
    # At the centre, these labels score what the labels with words do on average.
    level = (vectors @ centre + bias)[~wordless].mean() if not wordless.all() else 0
    bias[wordless] = level - vectors[wordless] @ centre
    head.vectors.set_value(vectors)
    head.bias.set_value(bias)
