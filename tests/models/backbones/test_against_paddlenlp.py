"""The backbones package restates what PaddleNLP knows; these tests hold the two together."""

import numpy as np
import paddle
import pytest
from paddlenlp import transformers as nlp

from medcls.models.backbones import load_backbone
from medcls.models.backbones.builtin import BUILTINS
from medcls.models.backbones.config import Settings
from tests import tiny

TRICKY = [
    "患者CT示HIV(+)，发热3天；ＡＢＣ１２３",
    "Naïve café-au-lait: p<0.05, 95% CI [1.2–3.4] don't",
    " tab\tnew\nline\u3000wide\u00a0hard\u200bzero\x00nul\ufffd ",
    "𠀀 㐀 한국어 かな " + "a" * 101,
]
SYMBOLS = ["年龄≥18岁,BMI≤30kg/m²", "38.5℃±1 5µg 1×10^9/L 二〇二〇a", "pain😀fever™ 10º ŋa"]


@pytest.mark.parametrize("name", BUILTINS)
def test_builtin_names(name):
    builtin = BUILTINS[name]
    if builtin.settings.family == "electra":
        model, tokenizer = nlp.ElectraModel, nlp.ElectraTokenizer
    elif "roberta" in name:
        model, tokenizer = nlp.RobertaModel, nlp.RobertaChineseTokenizer
    else:
        model, tokenizer = nlp.BertModel, nlp.BertTokenizer

    def url(owner, file):
        return owner.pretrained_resource_files_map[file][name].replace("http://", "https://")

    config = model.config_class(**model.pretrained_init_configuration[name]).to_dict()
    assert builtin.settings.encoder() == Settings(family="bert", **config).encoder()
    assert config["hidden_act"] == "gelu"
    assert builtin.weights_url == url(model, "model_state")
    assert builtin.vocabulary_url == url(tokenizer, "vocab_file")
    # PaddleNLP calls some Chinese models cased, though their vocabulary has no capitals.
    lower_case = tokenizer.pretrained_init_configuration[name]["do_lower_case"]
    assert builtin.lower_case == (lower_case or "chinese" in name)


@pytest.mark.parametrize(
    ("kind", "tokenizer", "texts"),
    [
        ("ernie_health", nlp.ElectraTokenizer, TRICKY + SYMBOLS),
        ("bert", nlp.BertTokenizer, TRICKY),
        ("roberta", nlp.RobertaBPETokenizer, [*TRICKY[:2], *SYMBOLS, "the results  of the trial"]),
    ],
)
def test_tokenizers(tmp_path, kind, tokenizer, texts):
    ours = load_backbone(str(tiny.write_checkpoint(tmp_path, kind))).tokenizer
    theirs = tokenizer(*map(str, [*tmp_path.glob("vocab.*"), *tmp_path.glob("merges.txt")]))
    for text in texts:
        assert ours.encode(text).ids == theirs.convert_tokens_to_ids(theirs.tokenize(text)), text


def test_the_tiny_ernie_health_is_a_whole_discriminator(tmp_path):
    backbone = load_backbone(str(tiny.write_checkpoint(tmp_path, "ernie_health")))
    model = nlp.ErnieHealthDiscriminator.from_pretrained(str(tmp_path))
    assert model.state_dict().keys() == paddle.load(str(tmp_path / "model_state.pdparams")).keys()
    for name, tensor in model.electra.state_dict().items():
        np.testing.assert_equal(backbone.weights[name], tensor.numpy())
    np.testing.assert_equal(backbone.weights["mts.bias"], model.bias_mts.weight.numpy()[:, 0])
    norms = [layer for layer in model.sublayers() if isinstance(layer, paddle.nn.LayerNorm)]
    assert {norm._epsilon for norm in norms} == {backbone.config.layer_norm_eps}


@pytest.mark.parametrize("safe", [False, True])
@pytest.mark.parametrize(
    ("architecture", "family", "dense"),
    [
        (nlp.BertForMaskedLM, "bert", "cls.predictions.transform.weight"),
        (nlp.RobertaForMaskedLM, "bert", "lm_head.dense.weight"),  # with a WordPiece vocabulary, as HFL's
        (nlp.ElectraGenerator, "electra", "generator_predictions.dense.weight"),
    ],
)
def test_folders_that_paddlenlp_saves(tmp_path, architecture, family, dense, safe):
    tiny.write_checkpoint(tmp_path, "electra_small")
    vocab_size = load_backbone(str(tmp_path)).config.vocab_size
    (tmp_path / "model_state.pdparams").unlink()
    sizes = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"embedding_size": 4} if family == "electra" else {}
    model = architecture(architecture.config_class(vocab_size=vocab_size, **sizes))
    model.save_pretrained(str(tmp_path), safe_serialization=safe)

    backbone = load_backbone(str(tmp_path))
    assert backbone.family == family
    for name, tensor in model.base_model.state_dict().items():
        if not name.startswith("pooler") and name != "embeddings.position_ids":
            np.testing.assert_equal(backbone.weights[name], tensor.numpy())
    np.testing.assert_equal(backbone.weights["mlm.dense.weight"], model.state_dict()[dense].numpy())
