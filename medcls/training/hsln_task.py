"""Training HSLN: the CRF's loss, and a penalty on what dropout changes."""

import logging
from collections.abc import Sequence

import numpy as np

from medcls.compute import Ops, paddle
from medcls.data import Document
from medcls.inference import Manifest, Model
from medcls.models.hsln.crf import Chains
from medcls.models.hsln.network import Abstracts
from medcls.models.hsln.scorer import HslnScorer, disguise
from medcls.models.hsln.vectors import frequent_words, learn_vectors, read_vectors
from medcls.models.hsln.vocabulary import index_words, renumber, runs
from medcls.prompts.packing import with_a_label
from medcls.recipe import Recipe
from medcls.targets import Target

logger = logging.getLogger(__name__)

DROPOUT_PENALTY = 0.01
MAX_LENGTH = 256  # words of a sentence, unless the recipe says otherwise


class HslnTask:
    def __init__(self, recipe: Recipe, documents: Sequence[Document], target: Target, ops: Ops) -> None:
        self.settings, self.ops, hsln = recipe.train, ops, recipe.hsln
        max_length = recipe.max_length or MAX_LENGTH
        self.sentences, seen, counts = index_words(documents, max_length)
        if trimmed := self.sentences.cut.sum():
            logger.warning("%d training texts were trimmed to fit max_length=%d.", trimmed, max_length)
        if hsln.vectors:
            words, vectors = read_vectors(hsln.vectors, seen)
            renumber(self.sentences, seen, words)
            share = np.count_nonzero(self.sentences.tokens) / len(self.sentences.tokens)
            logger.info("%s has vectors for %.1f%% of the training text.", hsln.vectors, 100 * share)
        else:
            renumber(self.sentences, seen, words := frequent_words(seen, counts))
            vectors = learn_vectors(self.sentences, len(words), hsln.width, recipe.seed)

        sizes = hsln.model_dump(include={"encoder", "width"})
        sizes |= {"dimensions": vectors.shape[1], "max_length": max_length}
        scorer = HslnScorer(list(map(disguise, words)), len(target.labels), sizes, ops)
        self.network = scorer.network
        self.network.initialize(vectors, recipe.seed)
        self._model = Model(Manifest.of("hsln", target, network=sizes), scorer)

        self.targets = target.truth(documents)
        spans = np.array(list(runs(documents)))
        self.spans = spans[with_a_label(spans, self.targets >= 0)]

    def __len__(self) -> int:
        return len(self.spans)

    def examples(self, indices: np.ndarray, noise: np.random.Generator) -> tuple[list[np.ndarray], int]:
        """An example is the numbers of its sentences."""
        examples = [np.arange(*self.spans[index]) for index in indices]
        return examples, int((self.targets[np.concatenate(examples)] >= 0).sum())

    def upload(self, examples: Sequence[np.ndarray]) -> tuple[Abstracts, Chains]:
        abstracts = Abstracts.of(self.sentences, list(examples))
        targets = self.targets[np.concatenate(examples)]
        return abstracts, Chains.of(targets, abstracts.lengths, len(self._model.manifest.labels))

    def loss(self, batch: tuple[Abstracts, Chains], noise: np.random.Generator) -> paddle.Tensor:
        (abstracts, chains), rate = batch, self.settings.dropout or 0.0
        scores = self.network(abstracts, self.ops, rate, noise)
        loss = self.network.crf.loss(scores, chains)
        if not rate:
            return loss
        with paddle.no_grad():  # a fixed target, which saves a second backward pass
            steady = self.network(abstracts, self.ops)
        return loss + DROPOUT_PENALTY * (scores - steady).square().sum()

    def model(self) -> Model:
        self._model.manifest.transitions = self.network.crf.transitions()
        return self._model
