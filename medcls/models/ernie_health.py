"""PaddleNLP's ErnieHealthDiscriminator with its two token-level heads, on the padding-free encoder."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from medcls.compute import choose_ops, paddle
from medcls.compute.framework import quiet_import
from medcls.data.memory import to_documents
from medcls.errors import MedclsError
from medcls.inference.prompting import score_prompts
from medcls.models.backbones import load_backbone
from medcls.models.encoder import Inputs, encode
from medcls.models.heads import Transform, word_head
from medcls.models.prompt_network import CPU_BATCH_TOKENS
from medcls.prompts.encoding import Prompter, Prompts
from medcls.prompts.packing import Batch, Prompt, pack
from medcls.prompts.template import Template
from medcls.prompts.verbalizer import Verbalizer

with quiet_import():
    from paddlenlp.transformers import ElectraConfig, ErnieHealthDiscriminator

logger = logging.getLogger(__name__)

# A backbone's name for each of the discriminator's parameters, by prefix.
PREFIXES = {
    "electra.": "",
    "discriminator_rtd.": "rtd.",
    "discriminator_mts.": "mts.dense.",
    "bias_mts.weight": "mts.bias",
}


class ErnieHealth:
    """Replaced-token detection (RTD) and multi-token selection (MTS), from any BERT-shaped backbone.

    `heads` names the pretrained heads that the checkpoint holds. Without "mts", candidates are scored by
    their input embeddings, which is the paper's equation 2. `discriminator` is PaddleNLP's own model.
    """

    def __init__(self, backbone: str | Path = "ernie-health-chinese", *, device: str = "auto") -> None:
        self.backbone = load_backbone(str(backbone))
        self.ops = choose_ops(device, "fp32", tuned=False)
        config, weights = self.backbone.config, self.backbone.weights
        self.heads = tuple(head for head in ("rtd", "mts") if f"{head}.dense.weight" in weights)
        self._mts: Transform = "mts" if "mts" in self.heads else None
        if not self._mts:
            logger.info(
                "%s has no MTS head: candidates are scored by their input embeddings.", self.backbone.name
            )
        with self.ops.session():
            self.discriminator = ErnieHealthDiscriminator(
                ElectraConfig(
                    vocab_size=config.vocab_size,
                    embedding_size=config.embedding_size,
                    hidden_size=config.hidden_size,
                    num_hidden_layers=config.layers,
                    num_attention_heads=config.heads,
                    intermediate_size=config.intermediate_size,
                    max_position_embeddings=config.max_positions,
                    type_vocab_size=len(weights["embeddings.token_type_embeddings.weight"]),
                    hidden_dropout_prob=config.dropout,
                    attention_probs_dropout_prob=config.attention_dropout,
                )
            )
            # Inside the session, because `set_value` moves a parameter to the current device.
            for name, parameter in self.discriminator.named_parameters():
                for theirs, ours in PREFIXES.items():
                    if name.startswith(theirs) and (key := name.replace(theirs, ours, 1)) in weights:
                        parameter.set_value(weights[key].reshape(parameter.shape))
        self.discriminator.eval()
        for layer in self.discriminator.sublayers():
            if isinstance(layer, paddle.nn.LayerNorm):
                layer._epsilon = config.layer_norm_eps

    def tokenize(self, text: str) -> list[int]:
        """Token ids, from [CLS] to [SEP]."""
        special = self.backbone.special
        ids = self.backbone.tokenizer.encode(text, add_special_tokens=False).ids
        return [special["cls"], *ids, special["sep"]]

    def rtd_logits(self, token_ids: Sequence[int]) -> np.ndarray:
        """[tokens]: above zero, the discriminator takes that token for a replacement."""
        if "rtd" not in self.heads:
            raise MedclsError(f"{self.backbone.name} holds no RTD head, so it cannot detect replaced tokens.")
        with self.ops.session(), paddle.no_grad():
            return self.discriminator.discriminator_rtd(self._every_token(token_ids)).numpy().reshape(-1)

    def mts_logits(self, token_ids: Sequence[int], candidate_ids: Sequence[int]) -> np.ndarray:
        """[tokens, candidates]: how well each candidate fits as the original of each token."""
        candidates = Verbalizer(np.array(candidate_ids), np.eye(len(candidate_ids), dtype=np.float32))
        with self.ops.session(), paddle.no_grad():
            head = word_head(self.backbone, self._mts, candidates, tie=False)
            return head(self._every_token(token_ids)).numpy()

    def select(
        self, texts: Iterable[str], words: Sequence[str], template: str = "{text}的意图是{label}"
    ) -> np.ndarray:
        """[texts, words]: MTS logits at the [UNK] slot, which counts as replaced whatever RTD says."""
        tokenizer, special = self.backbone.tokenizer, self.backbone.special
        verbalizer = Verbalizer.build(words, {word: [word] for word in words}, tokenizer, special["unk"])
        special = special | {"slot": special["unk"]}
        prompter = Prompter(Template.parse(template), tokenizer, special, self.backbone.config.max_positions)
        documents = [replace(d, segments=d.segments or ("",)) for d in to_documents(texts, abstracts=False)]
        with self.ops.session(), paddle.no_grad():
            head = word_head(self.backbone, self._mts, verbalizer, tie=False)

            def backend(batch: Batch) -> np.ndarray:
                return head(self._encode(batch)).numpy()

            return score_prompts(Prompts(prompter, documents), backend, len(words), CPU_BATCH_TOKENS)

    def _every_token(self, token_ids: Sequence[int]) -> paddle.Tensor:
        if not 0 < len(token_ids) <= (most := self.backbone.config.max_positions):
            raise MedclsError(f"{self.backbone.name} takes 1 to {most} tokens, not {len(token_ids)}.")
        positions = np.arange(len(token_ids))
        return self._encode(pack([Prompt(np.array(token_ids), positions, positions)]))

    def _encode(self, batch: Batch) -> paddle.Tensor:
        return encode(self.discriminator.electra, Inputs.of(batch, self.ops), self.ops)
