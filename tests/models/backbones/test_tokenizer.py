import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.errors import MedclsError
from medcls.models.backbones import load_backbone, read_tokenizer
from tests import tiny

CONTROLS = ["[MASK]", "[SEP]", "[CLS]", "[UNK]", "[PAD]", "<mask>", "<s>", "</s>", "<unk>", "<pad>"]


def tokens(folder, text):
    return load_backbone(str(folder)).tokenizer.encode(text).tokens


@pytest.mark.parametrize("kind", ["ernie_health", "bert", "roberta"])
@pytest.mark.parametrize("source", ["vocabulary", "tokenizer.json"])
def test_text_never_gives_a_control_token(tmp_path, kind, source):
    original = load_backbone(str(tiny.write_checkpoint(tmp_path, kind))).tokenizer
    if source == "tokenizer.json":  # as Transformers saves it
        original.save(str(tmp_path / source))
        eager = read_tokenizer(tmp_path / source)
        eager.add_special_tokens([token for token in CONTROLS if eager.token_to_id(token) is not None])
        eager.enable_truncation(2)
        eager.enable_padding(length=50)
        eager.save(str(tmp_path / source))
        next(tmp_path.glob("vocab.*")).unlink()
    backbone = load_backbone(str(tmp_path))
    backbone.tokenizer.save(str(tmp_path / "saved.json"))
    saved = read_tokenizer(tmp_path / "saved.json")

    @settings(derandomize=True, max_examples=50, deadline=None)
    @given(st.lists(st.sampled_from([*CONTROLS, "患者", "a", " ", "是什么"])).map("".join))
    def check(text):
        encoding = backbone.tokenizer.encode(text)
        assert not set(encoding.tokens) & set(CONTROLS)
        assert encoding.ids == saved.encode(text).ids == original.encode(text).ids

    check()


def test_special_ids(tmp_path):
    backbone = load_backbone(str(tiny.write_checkpoint(tmp_path, "bert")))
    assert backbone.special == {"unk": 1, "cls": 2, "sep": 3, "mask": 4}
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\na\n")
    with pytest.raises(MedclsError, match=r"lacks \[MASK\]"):
        load_backbone(str(tmp_path))


@pytest.mark.parametrize(
    ("capitals", "do_lower_case", "expected"),
    [(True, None, "CT"), (True, False, "CT"), (True, True, "ct"), (False, False, "ct"), (False, None, "ct")],
)
def test_casing(tmp_path, capitals, do_lower_case, expected):
    tiny.write_checkpoint(tmp_path, "bert")
    vocabulary = ["[UNK]", "[CLS]", "[SEP]", "[MASK]", "ct", *(["C", "CT"] if capitals else [])]
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary))
    (tmp_path / "tokenizer_config.json").unlink()
    if do_lower_case is not None:
        (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": do_lower_case}))
    assert tokens(tmp_path, "CT") == [expected]


def test_only_ernie_health_isolates_symbols(tmp_path):
    assert tokens(tiny.write_checkpoint(tmp_path / "a", "ernie_health"), "≥1") == ["≥", "1"]
    assert tokens(tiny.write_checkpoint(tmp_path / "b", "bert"), "≥1") == ["≥", "##1"]


def test_roberta_adds_no_space(tmp_path):
    assert tokens(tiny.write_checkpoint(tmp_path, "roberta"), "of of") == ["o", "f", "Ġof"]


def test_odd_vocabulary_lines_keep_their_ids(tmp_path, capfd):
    tiny.write_checkpoint(tmp_path, "bert")
    lines = ["[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "\u2028", "a", "b", ""]
    (tmp_path / "vocab.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    load_backbone(str(tmp_path)).tokenizer.save(str(tmp_path / "saved.json"))
    assert read_tokenizer(tmp_path / "saved.json").encode("a b c").ids == [6, 7, 0]
    assert capfd.readouterr() == ("", "")


def test_a_missing_tokenizer_is_named(tmp_path):
    with pytest.raises(MedclsError, match=r"tokenizer\.json cannot be read"):
        read_tokenizer(tmp_path / "tokenizer.json")
