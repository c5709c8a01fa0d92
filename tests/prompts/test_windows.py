"""Long texts, and texts of several columns."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import medcls
from medcls import Classifier, MedclsError
from medcls.data import Document
from medcls.data.document import join_fields
from medcls.export import export_model
from medcls.models.backbones import load_backbone
from medcls.prompts import encoding
from medcls.prompts.encoding import Prompter, Prompts
from medcls.prompts.template import Template
from medcls.prompts.windows import OVERLAP, pool_windows, text_windows
from medcls.training import head_start, prompt_setup, prompt_task
from medcls.training.evidence import find_evidence

UNCALIBRATED = {"data.calibration": 0}


@pytest.fixture(scope="module")
def spelt(checkpoint):
    """Each sequence of a document, as text, with a bar where the second segment type begins."""
    backbone = load_backbone(checkpoint())

    def spell(template, document, max_length=64, long_texts="windows"):
        parsed = Template.parse(template, columns=list(document.fields))
        special = backbone.special | {"slot": backbone.special["mask"]}
        prompts = Prompts(
            Prompter(parsed, backbone.tokenizer, special, max_length, long_texts, 512), [document]
        )
        sequences = []
        for prompt in map(prompts.__getitem__, range(len(prompts))):
            tokens = list(map(backbone.tokenizer.id_to_token, prompt.tokens))
            if prompt.positions is not None:
                assert (prompt.positions % 512).tolist() == list(range(len(tokens)))
                tokens.insert((prompt.positions < 512).sum(), "|")
            sequences.append("".join(tokens).removeprefix("[CLS]").removesuffix("[SEP]"))
        return sequences, prompts.cut.tolist()

    return spell


def row(**fields):
    return Document("1", join_fields(fields), fields=fields)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.integers(0, 3000), min_size=1, max_size=3), st.integers(3, 510))
def test_windows_cover_every_field_with_overlap_and_at_linear_cost(lengths, room):
    windows = text_windows(lengths, room)
    parts = [windows.at(window) for window in range(windows.total)]
    assert all(sum(stop - start for start, stop in part) <= room for part in parts)
    for length, slices in zip(lengths, zip(*parts, strict=True), strict=True):
        starts, stops = np.array(slices).T
        assert (starts[0], stops[-1]) == (0, length)
        assert (stops[:-1] - starts[1:] >= min(OVERLAP, length, room // len(lengths) // 4)).all()
    assert windows.total <= 1 + max(lengths) / (0.75 * (room // len(lengths)))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{text}是{label}", "甲[SEP]|乙[SEP]丙是[MASK]"),
        ("{C}和{a}{label}{b}", "丙和[SEP]|甲[MASK][SEP]乙"),
        ("{b}{label}{text}", "乙[MASK][SEP]|甲[SEP]丙"),
    ],
)
def test_a_template_names_columns_and_text_stands_for_the_rest(spelt, template, expected):
    assert spelt(template, row(a="甲", b="乙", c="丙"))[0] == [expected]


@pytest.mark.parametrize(
    ("template", "cause"),
    [("{a}{label}", "leaves out the text column 'b'"), ("{x}{text}{label}", "{a}, {b}")],
)
def test_a_template_that_does_not_fit_the_columns_is_refused(template, cause):
    with pytest.raises(MedclsError) as error:
        Template.parse(template, columns=["a", "b"])
    assert cause in str(error.value)


def test_a_title_stands_in_every_window(spelt):
    sequences, cut = spelt("{title}{abstract}{label}", row(题名="题", 摘要="一二三四五六七"), 9)
    assert (sequences, cut) == (["题[SEP]|一二三四[MASK]", "题[SEP]|四五六七[MASK]"], [False])


def test_the_longest_field_is_cut_first_and_cut_context_counts(spelt):
    titled = Document("1", ("一二三四五六七",), title="题目")
    assert spelt("{title}{text}{label}", titled, 8, "cut") == (["题目一二三[MASK]"], [True])
    assert spelt("{title}{text}{label}", titled, 8, "cut-context") == (["一二三四五[MASK]"], [True])
    abstract = Document("1", ("甲", "一二三四五"), is_abstract=True)
    assert spelt("{before}{label}{text}", abstract, 8, "cut")[1] == [False, True]


def notes(count, length, seed):
    """One character, anywhere in a long note, says whether it is of the heart, the lung or neither."""
    draw, labels = random.Random(seed), [("心", "肺", "无")[number % 3] for number in range(count)]
    texts = [draw.choices("头痛发热孩子老人今天", k=length) for _ in labels]
    for text, label in zip(texts, labels, strict=True):
        text[draw.randrange(length)] = label.replace("无", "天")
    return list(map("".join, texts)), labels


@pytest.mark.parametrize("freeze", [None, 1])
def test_evidence_in_one_window_decides(checkpoint, monkeypatch, freeze):
    monkeypatch.setattr(prompt_task, "WINDOW_TOKENS", 24)  # two of the four windows keep their gradients
    model = Classifier(
        checkpoint(), head="prompt", template="{text}{label}", max_length=12, epochs=8, lr=3e-3
    )
    model.set_params(settings=UNCALIBRATED, train__freeze=freeze).fit(*notes(150, 24, 0))
    assert model.score(*notes(60, 96, 1)) > 0.9
    assert "note" not in model.label(notes(1, 120, 1)[0])[0]


def test_length_alone_raises_no_score_and_dilutes_no_evidence():
    quiet, loud = np.full((400, 1), -2.0), np.append(np.full(399, -9.0), 3)[:, None]
    assert pool_windows(quiet, [0, 4], usual=4).ravel() == pytest.approx([np.log(4) - 2] * 2)
    assert pool_windows(loud, [0], usual=4).item() == 3


def test_each_long_column_is_split_in_turn_and_a_line_ends_a_sentence(spelt, monkeypatch):
    monkeypatch.setattr(encoding, "SHORT_COLUMN", 3)
    sequences, _ = spelt(
        "{text}{label}", row(title="题", history="一。二", exam="三\n四"), long_texts="sentences"
    )
    assert [re.sub(r"\[\w+\]|\|", "", sequence) for sequence in sequences] == [
        "题一。",
        "题二",
        "题三",
        "题四",
    ]


def test_the_telling_sentence_is_found_among_many():
    draw, labels = np.random.default_rng(0), np.arange(90) % 3
    features, places = draw.normal(size=(90, 40, 48)), draw.integers(0, 40, 90)
    features[np.arange(90), places] += 6 * np.eye(48)[0] + 4 * np.eye(48)[1 + labels]
    starts, has = np.arange(91) * 40, np.eye(3, dtype=bool)[labels]
    scores = features @ find_evidence(features.reshape(-1, 48), starts, has).T
    assert (scores.max(2).argmax(1) == places).mean() > 0.9
    assert find_evidence(features.reshape(-1, 48), starts, draw.permutation(has)) is None
    topical = draw.normal(size=features.shape) + np.eye(48)[labels, None]  # every sentence says a little
    assert find_evidence(topical.reshape(-1, 48), starts, has) is None


def test_notes_whose_label_hangs_on_a_sentence_are_read_by_sentence(checkpoint, monkeypatch, tmp_path):
    def buried(count, length, seed):
        draw, labels = random.Random(seed), ["心", "肺"] * (count // 2)
        texts = [["".join(draw.choices("头痛发热孩子老人今天", k=5)) for _ in range(length)] for _ in labels]
        for text, label in zip(texts, labels, strict=True):
            text[draw.randrange(length)] = f"检查{label}{label}"
        return ["。".join(text) + "。" for text in texts], labels

    monkeypatch.setattr(prompt_setup, "LONG_TEXT", 50)
    monkeypatch.setattr(head_start, "MOST_SENTENCES", 400)  # the other texts' sentences are ranked afterwards
    model = Classifier(checkpoint(), template="{text}{label}", epochs=5, lr=1e-3, settings=UNCALIBRATED)
    model.fit(*buried(60, 12, 0)).save(tmp_path / "model")
    assert model.model_.manifest.prompt.long_texts == "sentences"
    assert medcls.load(tmp_path / "model").score(*buried(40, 100, 1)) > 0.9
    assert model.predict([None, "检查肺肺"]).tolist() == [None, "肺"]


def test_cutting_loses_it_and_says_so(checkpoint):
    model = Classifier(checkpoint(), max_length=16, epochs=1, settings=UNCALIBRATED | {"long_texts": "cut"})
    long, short = model.fit(*notes(9, 60, 0)).label(["头痛" * 50, "头痛"])
    assert long["note"] == "cut" and "note" not in short


@pytest.fixture(scope="module")
def pairs():
    """The label is in the first column; the second holds a decoy."""
    draw = random.Random(0)
    labels, decoys = draw.choices("心肺", k=160), draw.choices("心肺", k=160)
    columns = {
        name: ["".join(draw.choices("头痛发热今天", k=draw.randint(0, 6))) + cue for cue in cues]
        for name, cues in (("now", labels), ("before", decoys))
    }
    return pd.DataFrame(columns), labels


@pytest.fixture(scope="module")
def paired(checkpoint, pairs):
    model = Classifier(checkpoint(), epochs=25, lr=3e-3, settings=UNCALIBRATED)
    return model.fit(pairs[0][:120], pairs[1][:120])


def test_a_table_of_columns_is_read_by_name(paired, pairs):
    table, labels = pairs[0][120:], pairs[1][120:]
    assert paired.score(table, labels) > 0.9
    for same in (table[["before", "now"]], table.to_dict("records"), table.to_numpy()):
        assert np.array_equal(paired.predict(same), paired.predict(table))
    with pytest.raises(MedclsError, match="reads 'now', 'before'"):
        paired.predict(["心"])


@pytest.mark.parametrize("format", ["onnx", "paddle"])
def test_a_pair_is_exported_with_its_segment_types(paired, pairs, tmp_path, format):
    paired.save(tmp_path / "model")
    pairs[0].to_csv(tmp_path / "new.csv", index=False)
    export_model(tmp_path / "model", tmp_path / "export", format=format, texts=tmp_path / "new.csv")
    assert paired.model_.scorer.body.embeddings.token_type_embeddings.weight.shape[0] == 2
    assert np.allclose(
        medcls.load(tmp_path / "export").predict_proba(pairs[0]), paired.predict_proba(pairs[0]), atol=0.02
    )


def test_a_run_names_its_columns_and_is_exported_on_its_own_sample(checkpoint, pairs, cli, tmp_path):
    pairs[0].assign(label=pairs[1]).to_csv(train := tmp_path / "train.csv", index=False)
    columns = "data.text_column=[now,before]", "template={now}是{label}，{before}"
    quick = f"backbone={checkpoint()}", "train.max_steps=2", "data.holdout=0.2", f"out={tmp_path / 'run'}"
    assert cli("run", "own_data", f"data.train={train}", *columns, *quick)[0] == 0
    assert cli("run", tmp_path / "run" / "recipe.yaml")[2].endswith("has already finished.\n")
    assert cli("export", tmp_path / "run", tmp_path / "export")[0] == 0
    assert '"fields": {"now": ' in cli("predict", tmp_path / "export", train)[1]
