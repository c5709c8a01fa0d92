import dataclasses
import json
import pickle
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from medcls.errors import MedclsError
from medcls.models.backbones import EncoderConfig, load_backbone
from tests import tiny

WORDS = "embeddings.word_embeddings.weight"
TYPES = "embeddings.token_type_embeddings.weight"


@pytest.fixture
def bert(tmp_path):
    return tiny.write_checkpoint(tmp_path / "bert", "bert")


def weights(folder):
    return dict(load_backbone(str(folder)).weights)


def edit_tensors(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def heads(names):
    return {name.split(".")[0] for name in names if not name.startswith(("embeddings", "encoder"))}


@pytest.mark.parametrize(
    ("kind", "family", "expected_heads"),
    [
        ("ernie_health", "electra", {"mts", "rtd"}),
        ("ernie_health_bare", "electra", set()),
        ("electra_small", "electra", {"rtd"}),
        ("bert", "bert", {"mlm"}),
        ("bert_bare", "bert", set()),
        ("roberta", "roberta", {"mlm"}),
        ("xlm_roberta", "roberta", {"mlm"}),
        ("bert_unigram", "bert", set()),
        ("distilbert", "distilbert", {"mlm"}),
        ("ernie_3", "ernie", {"mlm"}),
        ("ernie_3_converted", "ernie", {"mlm"}),
    ],
)
def test_each_kind_loads_with_the_heads_it_has(tmp_path, kind, family, expected_heads):
    backbone = load_backbone(str(tiny.write_checkpoint(tmp_path, kind)))
    assert (backbone.family, heads(backbone.weights)) == (family, expected_heads)
    assert ("embeddings_project.weight" in backbone.weights) == (kind == "electra_small")
    assert all(a.dtype == np.float32 and a.flags.c_contiguous for a in backbone.weights.values())
    assert EncoderConfig(**json.loads(json.dumps(dataclasses.asdict(backbone.config)))) == backbone.config


def test_loading_imports_no_framework(bert):
    code = "import sys; from medcls.models.backbones import load_backbone; load_backbone(sys.argv[1]); "
    output = subprocess.check_output([sys.executable, "-c", code + "print(*sys.modules)", bert], text=True)
    assert {"numpy", "paddle", "paddlenlp", "torch"} & set(output.split()) == {"numpy"}


def test_both_layouts_give_the_same_encoder(tmp_path):
    paddle, torch = (tiny.write_checkpoint(tmp_path / k, k) for k in ("ernie_health_bare", "bert_bare"))
    np.testing.assert_equal(weights(torch), weights(paddle))


@pytest.mark.parametrize("kind", ["roberta", "xlm_roberta"])
def test_roberta_positions_start_at_the_first_token(tmp_path, kind):
    backbone = load_backbone(str(tiny.write_checkpoint(tmp_path, kind)))
    table = load_file(tmp_path / "model.safetensors")["roberta.embeddings.position_embeddings.weight"]
    assert backbone.config.max_positions == 512
    np.testing.assert_equal(backbone.weights["embeddings.position_embeddings.weight"], table[2:])


def encoder(folder):
    return {name: array for name, array in weights(folder).items() if not name.startswith("mlm")}


def test_distilbert_is_a_bert_whose_one_token_type_adds_nothing(bert, tmp_path):
    distilbert = tiny.write_checkpoint(tmp_path, "distilbert", dropout=0.1)
    np.testing.assert_equal(encoder(distilbert), encoder(bert) | {TYPES: np.zeros((1, tiny.HIDDEN))})
    assert load_backbone(str(distilbert)).config == load_backbone(str(bert)).config
    saved = load_file(distilbert / "model.safetensors")
    np.testing.assert_equal(weights(distilbert)["mlm.dense.weight"], saved["vocab_transform.weight"].T)


def test_a_bert_without_its_token_types_is_refused(bert):
    edit_tensors(bert, lambda state: {n: a for n, a in state.items() if "token_type" not in n})
    with pytest.raises(MedclsError, match=f"lacks {TYPES}"):
        weights(bert)


def test_ernie_3_is_the_same_encoder_after_conversion(tmp_path):
    paddle, torch = (tiny.write_checkpoint(tmp_path / k, k) for k in ("ernie_3", "ernie_3_converted"))
    np.testing.assert_equal(encoder(torch), encoder(paddle))


@pytest.mark.parametrize(
    ("kind", "count"),
    [("bert", 2), ("ernie_3", 2), ("roberta", 1), ("xlm_roberta", 1), ("distilbert", 1), ("bert_unigram", 1)],
)
def test_segment_types(checkpoint, kind, count):
    assert load_backbone(checkpoint(kind)).segment_types == count


def test_gamma_and_beta_names(bert):
    expected = weights(bert)

    def old(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    edit_tensors(bert, lambda state: {old(name): array for name, array in state.items()})
    np.testing.assert_equal(weights(bert), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision(bert, dtype):
    expected = {name: array.astype(dtype).astype(np.float32) for name, array in weights(bert).items()}
    edit_tensors(bert, lambda state: {name: array.astype(dtype) for name, array in state.items()})
    np.testing.assert_equal(weights(bert), expected)


def test_quantised_weights_are_refused(bert):
    edit_tensors(bert, lambda state: {name: array.astype(np.int8) for name, array in state.items()})
    with pytest.raises(MedclsError, match="int8"):
        weights(bert)


def test_shards(bert):
    expected, state = weights(bert), load_file(bert / "model.safetensors")
    (bert / "model.safetensors").unlink()
    places = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(state)}
    for shard in set(places.values()):
        save_file({name: state[name] for name in state if places[name] == shard}, bert / shard)
    (bert / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    np.testing.assert_equal(weights(bert), expected)


def test_a_pretraining_checkpoint_gives_its_discriminator(tmp_path):
    expected = weights(tiny.write_checkpoint(tmp_path, "ernie_health"))
    path = tmp_path / "model_state.pdparams"
    state = pickle.loads(path.read_bytes())
    both = {f"discriminator.{name}": array for name, array in state.items()}
    path.write_bytes(pickle.dumps(both | {f"generator.{name}": -array for name, array in state.items()}))
    np.testing.assert_equal(weights(tmp_path), expected)


def test_older_paddlenlp_configuration(tmp_path):
    expected = load_backbone(str(tiny.write_checkpoint(tmp_path, "electra_small")))
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").unlink()
    del config["model_type"], config["architectures"]
    older = {"init_class": "ElectraDiscriminator", "init_args": [config | {"init_class": "ElectraModel"}]}
    (tmp_path / "model_config.json").write_text(json.dumps(older))
    backbone = load_backbone(str(tmp_path))
    assert (backbone.family, backbone.config) == ("electra", expected.config)


def test_a_projection_between_equal_widths_is_ignored(bert):
    expected, square = weights(bert), np.ones((tiny.HIDDEN, tiny.HIDDEN), np.float32)
    unused = {"bert.embeddings_project.weight": square, "bert.embeddings_project.bias": square[0].copy()}
    edit_tensors(bert, lambda state: state | unused)
    np.testing.assert_equal(weights(bert), expected)


def test_a_vocabulary_may_be_shorter_than_the_embeddings(bert):
    """As PubMedBERT's is."""
    tokens = (bert / "vocab.txt").read_text("utf-8").splitlines()
    (bert / "vocab.txt").write_text("\n".join(tokens[:-10]), "utf-8")
    backbone = load_backbone(str(bert))
    assert backbone.tokenizer.get_vocab_size() == len(backbone.weights[WORDS]) - 10


def test_part_of_a_head_is_no_head(bert):
    edit_tensors(bert, lambda state: {n: a for n, a in state.items() if n != "cls.predictions.bias"})
    assert heads(weights(bert)) == set()


def test_the_decoder_is_carried_only_when_untied(bert):
    words = weights(bert)[WORDS]
    edit_tensors(bert, lambda state: state | {"cls.predictions.decoder.weight": words})
    assert "mlm.decoder" not in weights(bert)
    edit_tensors(bert, lambda state: state | {"cls.predictions.decoder.weight": -words})
    np.testing.assert_equal(weights(bert)["mlm.decoder"], -words)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "mpnet"}, "'mpnet' model"),
        ({"model_type": "ernie", "hidden_act": "relu"}, "hidden_act"),
        ({"model_type": "distilbert", "activation": "relu"}, "'relu'"),
        ({"model_type": "ernie", "use_task_id": True}, "lacks row 0 of embeddings.task_type"),
        ({"hidden_act": "gelu_new"}, "hidden_act"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"num_hidden_layers": 3}, r"lacks encoder\.layers\.2"),
        ({"num_hidden_layers": 1}, r"holds encoder\.layers\.1"),
        ({"intermediate_size": 48}, r"linear1\.weight with shape \(32, 64\)"),
        ({"num_attention_heads": 5}, "must divide"),
        ({"vocab_size": 100}, "embeds only 100"),
        ({"vocab_size": None}, "vocab_size"),
    ],
)
def test_another_model_is_refused(bert, changes, message):
    edit_config(bert, **changes)
    with pytest.raises(MedclsError, match=message):
        load_backbone(str(bert))


@pytest.mark.parametrize("name", ["config.json", "vocab.txt", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(bert, name):
    (bert / name).write_bytes(b"\xff not a model")
    with pytest.raises(MedclsError, match=name):
        load_backbone(str(bert))
    (bert / name).unlink()
    with pytest.raises(MedclsError, match=f"holds none of {name}"):
        load_backbone(str(bert))
