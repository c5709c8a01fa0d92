"""One layer serves every head: an optional pretrained transform, then a vector and a bias for each label."""

from typing import Literal

import numpy as np

from medcls.compute import paddle
from medcls.models.backbones import Backbone, EncoderConfig
from medcls.models.encoder import Inputs
from medcls.prompts.verbalizer import Verbalizer

nn = paddle.nn

Transform = Literal["mts", "mlm"] | None  # the pretraining head whose first layers are reused


def read_out(hidden: paddle.Tensor, inputs: Inputs) -> tuple[paddle.Tensor, paddle.Tensor | None]:
    """The slots' vectors and, for pairs, the cosine between their two texts [slots, 1].

    A slot alone needs many thousands of pairs to learn what that cosine shows from the first step.
    """
    if inputs.pairs is None:
        return hidden, None
    first, second = (inputs.pairs[side] @ hidden for side in (0, 1))
    across, *lengths = (
        (a * b).sum(1, keepdim=True) for a, b in [(first, second), (first, first), (second, second)]
    )
    return paddle.gather(hidden, inputs.slots), across * (lengths[0] * lengths[1]).rsqrt()


class Head(paddle.nn.Layer):
    def __init__(
        self, config: EncoderConfig, label_count: int, transform: Transform, compares: bool = False
    ) -> None:
        super().__init__()
        self.transform = transform
        width = config.embedding_size if transform == "mlm" else config.hidden_size
        self.dense = nn.Linear(config.hidden_size, width) if transform else None
        self.norm = nn.LayerNorm(width, config.layer_norm_eps) if transform == "mlm" else None
        self.vectors = self.create_parameter([label_count, width])
        self.bias = self.create_parameter([label_count], is_bias=True)
        # For a pair: how much the likeness of its two texts adds to each label's score.
        self.likeness = self.create_parameter([1, label_count], is_bias=True) if compares else None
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

    def forward(
        self, hidden: paddle.Tensor, cosine: paddle.Tensor | None = None, embeddings: paddle.nn.Layer = None
    ) -> paddle.Tensor:
        """[slots, hidden] → [slots, labels]. The word embeddings are needed only while `words` is set."""
        scores = (
            paddle.matmul(self.features(hidden), self.label_vectors(embeddings), transpose_y=True) + self.bias
        )
        return scores if cosine is None else scores + cosine @ self.likeness

    def fold(self, embeddings: paddle.nn.Layer) -> None:
        """Fix the label vectors as they now stand, so that a saved model needs no label words."""
        self.vectors.set_value(self.label_vectors(embeddings).detach())
        self.words = None


def linear_head(config: EncoderConfig, label_count: int, seed: int, compares: bool) -> Head:
    head = Head(config, label_count, None, compares)
    head.vectors.set_value(np.random.default_rng(seed).normal(0, 0.02, head.vectors.shape).astype(np.float32))
    return head


def word_head(
    backbone: Backbone, transform: Transform, verbalizer: Verbalizer, tie: bool, compares: bool = False
) -> Head:
    """Scores the label words as pretraining would. Untied, the vectors start there and train alone."""
    weights = backbone.weights
    head = Head(backbone.config, len(verbalizer.weights), transform, compares)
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
