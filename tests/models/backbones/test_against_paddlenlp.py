"""The backbones package restates what PaddleNLP knows; these tests hold the two together."""

import numpy as np
import paddle
import pytest
from paddlenlp import transformers as nlp

from medcls.models.backbones import load_backbone
from medcls.models.backbones.builtin import BUILTINS
from medcls.models.backbones.config import Architecture
from tests import tiny
from tools.compare_backbones import outputs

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
    elif builtin.settings.family == "ernie":
        model, tokenizer = nlp.ErnieModel, nlp.ErnieTokenizer
    elif "roberta" in name:
        model, tokenizer = nlp.RobertaModel, nlp.RobertaChineseTokenizer
    else:
        model, tokenizer = nlp.BertModel, nlp.BertTokenizer

    def url(owner, file):
        return owner.pretrained_resource_files_map[file][name].replace("http://", "https://")

    config = model.config_class(**model.pretrained_init_configuration[name]).to_dict()
    assert builtin.settings.encoder() == Architecture(family="bert", **config).encoder()
    assert builtin.settings.use_task_id == config.get("use_task_id", False)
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
        ("ernie_3", nlp.ErnieTokenizer, TRICKY + SYMBOLS),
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


SIZES = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        (nlp.ErnieForMaskedLM, {"use_task_id": True}),
        (nlp.ErnieForMaskedLM, {"use_task_id": True, "task_id": 2, "type_vocab_size": 4}),
        (nlp.ErnieForMaskedLM, {"use_task_id": False}),
        (nlp.ErnieForMaskedLM, {"type_vocab_size": 0}),
        (nlp.DistilBertForMaskedLM, {}),
    ],
)
def test_hidden_states_and_word_scores_equal_paddlenlps(tmp_path, architecture, options):
    vocab_size = load_backbone(str(tiny.write_checkpoint(tmp_path, "ernie_3"))).config.vocab_size
    model = architecture(architecture.config_class(vocab_size=vocab_size, **SIZES, **options))
    draw = np.random.default_rng(0)
    for name, parameter in model.named_parameters():  # small embeddings make the layer norm's epsilon count
        scale = 0.01 if name.endswith("embeddings.weight") else 0.5
        parameter.set_value(draw.normal(0, scale, parameter.shape).astype(np.float32))
    model.save_pretrained(str(tmp_path))
    model = architecture.from_pretrained(str(tmp_path))
    model.eval()

    ids, words = draw.integers(5, vocab_size, 12), draw.integers(5, vocab_size, 6)
    ((hidden, logits),) = outputs(load_backbone(str(tmp_path)), [ids], words)
    expected = model.base_model(paddle.to_tensor(ids[None]))[0].numpy().reshape(hidden.shape)
    np.testing.assert_allclose(hidden, expected, atol=1e-5)
    np.testing.assert_allclose(logits, model(paddle.to_tensor(ids[None]))[0].numpy()[:, words], atol=1e-5)
