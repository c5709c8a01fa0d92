import json
from pathlib import Path

import numpy as np
import pytest

import medcls
from medcls.data import Document
from medcls.data.document import join_fields
from medcls.inference import Manifest, Model, explaining
from medcls.inference.explaining import TimedExplainer, explained, without
from medcls.targets import Scores

SAVED = Path(__file__).parents[1] / "saved_models"
CUES = [{"chest": 2, "pain": 1, "胸": 2, "痛": 1.5, "certain": 500}, {"rash": 1}]


class Cues:
    """Scores heart and skin by the cues that a text holds, and counts the words that it reads."""

    read = 0

    def scores(self, documents):
        texts = [text.lower() for document in documents for text in document.segments]
        self.read += sum(len(text.split()) for text in texts)
        values = [[sum(w for cue, w in own.items() if cue in text) for own in CUES] for text in texts]
        return Scores.of(np.array(values, float))


def cued(**options):
    options = {"abstracts": False, "network": {}, "recipe": {}} | options
    return Model(Manifest(kind="prompt", labels=["heart", "skin"], **options), Cues())


def reasons(model, document):
    (prediction,) = model.predict([document])
    return [
        own and [(r.word, r.label, round(r.weight, 3)) for r in own]
        for own in explained(model, prediction).explanations
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Chest pain, a rash, chest again", [("Chest", 2), ("pain", 1), ("rash", -1)]),
        ("今天胸痛吗", [("胸痛", 3.5)]),
        ("I am certain", [("certain", 500)]),  # its probability is 1 to the last place
        ("chest", [("chest", 2)]),
        ("?!", []),
    ],
)
def test_a_weight_is_the_fall_in_log_odds_without_the_word(text, expected):
    assert reasons(cued(), Document("1", (text,))) == [[(word, "heart", w) for word, w in expected]]


def test_each_of_several_labels_has_its_own_reasons():
    found = reasons(cued(several_labels=True), Document("1", ("a rash on the chest",)))
    assert found == [[("chest", "heart", 2), ("rash", "skin", 1)]]


def test_each_sentence_has_its_own_reasons():
    abstract = Document("1", ("A rash.", "Some pain."), is_abstract=True)
    assert reasons(cued(abstracts=True), abstract) == [[("rash", "skin", 1)], [("pain", "heart", 1)]]


def test_the_only_sentence_of_an_abstract_is_weighed_with_its_title():
    class Titled(Cues):
        def scores(self, documents):
            return super().scores([Document("", (f"{d.title} {d.segments[0]}",)) for d in documents])

    model = Model(cued(abstracts=True).manifest, Titled())
    abstract = Document("1", ("Chest pain.",), title="The chest", is_abstract=True)
    assert reasons(model, abstract) == [[("pain", "heart", 1)]]


def test_a_word_is_left_out_of_the_column_that_holds_it():
    fields = {"title": "A rash", "journal": "", "abstract": "Bad chest pain"}
    shorter = without(Document("1", join_fields(fields), fields=fields), 0, [(2, 6), (11, 16)])
    assert shorter.fields == {"title": "A", "journal": "", "abstract": "Bad pain"}
    assert shorter.segments == ("A\nBad pain",)


@pytest.mark.parametrize("one_word_in", [1, 100])
def test_the_cues_of_a_long_text_are_found_within_the_budget(one_word_in):
    words = ["-" if number % one_word_in else f"w{number}" for number in range(4000)]
    words[0], words[1200], words[2400] = "rash", "chest", "pain"
    (found,) = reasons(model := cued(), Document("1", (" ".join(words),)))
    assert [word for word, *_ in found] == ["chest", "pain", "rash"]
    assert model.scorer.read < 3 * len(words) + 2 * explaining.BUDGET


@pytest.mark.parametrize("text", ["pain " * 5001, "pain " + "." * 50_000], ids=["words", "characters"])
def test_a_longer_one_is_not_explained_and_costs_nothing(text):
    assert reasons(model := cued(), Document("1", (text,))) == [None]
    assert model.scorer.read == len(text.split())


def test_a_timed_explainer_takes_any_label_and_then_stops():
    explain = TimedExplainer(cued(), [(Document("1", ("chest rash",)), 0)], seconds=1e-9)
    assert [(reason.word, reason.weight > 0) for reason in explain(0, ["skin"])] == [
        ("rash", True),
        ("chest", False),
    ]
    assert explain(0, ["skin"]) is None


@pytest.mark.parametrize("name", ["v3_blend", "v3_hsln", "v3_pairs", "v3_probe_onnx", "v3_tfidf"])
def test_every_kind_of_model_is_explained_and_answers_the_same(name, monkeypatch, plain_kernels):
    monkeypatch.setattr(explaining, "LEAST_WEIGHT", 1e-9)  # they are hardly trained
    classifier = medcls.load(SAVED / name)
    texts = json.loads((SAVED / name / "expected.json").read_bytes())["texts"][:1]
    (record,) = classifier.label(texts, explain=True)
    for part in record.get("sentences", [record]):
        assert (explanation := part.pop("explanation"))
        assert all(part["text"][slice(*reason["spans"][0])] == reason["word"] for reason in explanation)
    assert [record] == classifier.label(texts)
