import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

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


def test_only_ernie_isolates_symbols(tmp_path):
    assert tokens(tiny.write_checkpoint(tmp_path / "c", "ernie_3_converted"), "≥1") == ["≥", "1"]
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


@pytest.mark.parametrize("kind", ["xlm_roberta", "bert_unigram"])
def test_a_unigram_tokenizer_splits_as_its_file_does(checkpoint, kind):
    backbone, file = (
        load_backbone(checkpoint(kind)),
        Tokenizer.from_file(f"{checkpoint(kind)}/tokenizer.json"),
    )
    file.no_truncation()
    texts = ["the trial", " the  results of the study: p<0.05, n>9 in ＣＴ", "患者发热 😀", ""]
    saved = Tokenizer.from_str(backbone.tokenizer.to_str())
    expected = [file.encode(text, add_special_tokens=False).ids for text in texts]
    assert [encoding.ids for encoding in saved.encode_batch(texts)] == expected
    assert saved.encode(" the trial").tokens == saved.encode("the trial").tokens == ["▁the", "▁trial"]
    assert backbone.special == {"cls": 0, "sep": 2, "unk": 3, "mask": backbone.config.vocab_size - 1}


def with_tokenizer(folder, tokenizer, **options):
    tiny.write_checkpoint(folder, "bert_unigram")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    return load_backbone(str(folder))


PIECES = [*CONTROLS, *sorted(set("".join(CONTROLS))), " "]
IDS = {piece: index for index, piece in enumerate(PIECES)}
MODELS = {
    "Unigram": models.Unigram([(piece, -1.0) for piece in PIECES], unk_id=IDS["[UNK]"]),
    "WordLevel": models.WordLevel(IDS, unk_token="[UNK]"),
    "WordPiece": models.WordPiece(IDS, unk_token="[UNK]"),
    "BPE": models.BPE(IDS, [], unk_token="[UNK]", ignore_merges=True),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("splitter", [None, pre_tokenizers.WhitespaceSplit()], ids=["whole", "by spaces"])
def test_no_model_finds_a_control_token_in_its_own_vocabulary(tmp_path, model, splitter):
    eager = Tokenizer(MODELS[model])
    eager.normalizer, eager.pre_tokenizer = normalizers.NFKC(), splitter
    assert eager.encode("＜s＞").tokens == ["<s>"]
    eager.add_special_tokens(CONTROLS)
    saved = Tokenizer.from_str(with_tokenizer(tmp_path, eager).tokenizer.to_str())
    controls = {IDS[token] for token in CONTROLS if token != "[UNK]"}  # which stands for unknown words

    @settings(derandomize=True, max_examples=50, deadline=None)
    @given(st.lists(st.sampled_from([*CONTROLS, "＜s＞", "［MASK］", "<", "s", ">", " "])).map("".join))
    def check(text):
        assert controls.isdisjoint(saved.encode(text).ids)

    check()


def test_control_tokens_may_have_other_names_and_lie_outside_the_model(tmp_path):
    tokenizer = Tokenizer(models.BPE({"?": 0, "a": 1, "aa": 2}, [("a", "a")], unk_token="?", dropout=0.9))
    tokenizer.add_special_tokens(["<start>", "<end>", "<gap>"])
    names = {"cls_token": "<start>", "sep_token": "<end>", "mask_token": {"content": "<gap>"}}
    backbone = with_tokenizer(tmp_path, tokenizer, unk_token="?", **names)
    assert backbone.special == {"unk": 0, "cls": 3, "sep": 4, "mask": 5}
    assert backbone.tokenizer.encode("aa" * 20 + "<gap>").ids == [2] * 20 + [0, 0, 1, 0, 0]
    with pytest.raises(MedclsError, match="name its cls_token"):
        with_tokenizer(tmp_path, tokenizer)
