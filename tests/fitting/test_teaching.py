import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from sklearn.base import clone

import medcls
from medcls import MedclsError
from medcls.data import Document
from medcls.fitting import fit as fitting
from medcls.fitting import make_plan
from medcls.fitting.augmentation import spliced
from medcls.fitting.teaching import shift_to_shares
from medcls.recipe import load_recipe, parse_overrides
from medcls.runs.splits import load_splits
from medcls.training.plan import Splits

LABELS = ["治疗方案", "医疗费用", "就医建议"]


@pytest.fixture
def settings(checkpoint, table, tmp_path):
    quick = {"head": "prompt", "train.epochs": 10, "train.lr": 3e-3, "small_data": False, "data.holdout": 0.2}
    return {"backbone": checkpoint(), "data.train": table, "out": tmp_path / "run"} | quick


@pytest.fixture
def mute(tmp_path):
    """Labelled rows without the telling words: whatever a model knows of those, it did not learn here."""
    rows = "".join(f"{text},{label}\n" for text, label in zip(("头痛", "发热", "咳嗽"), LABELS, strict=True))
    (tmp_path / "mute.csv").write_text("text,label\n" + rows, encoding="utf-8")
    return {"data.train": tmp_path / "mute.csv", "data.holdout": 0}


@pytest.fixture
def teacher(queries, tmp_path):
    medcls.Classifier(head="tfidf").fit(*queries).save(tmp_path / "teacher")
    return tmp_path / "teacher"


def test_a_student_learns_from_its_teacher_what_the_labels_do_not_show(
    settings, mute, teacher, table, queries
):
    medcls.run("own_data", settings | mute | {"teacher": teacher, "data.unlabelled": table, "layers": 1})
    student = medcls.load(settings["out"])
    assert student.score(*queries) > 0.9
    assert student.model_.manifest.network["encoder"]["layers"] == 1
    assert str(teacher) not in (settings["out"] / "model" / "manifest.json").read_text(encoding="utf-8")


def test_another_teacher_makes_another_run(settings, teacher, queries):
    settings |= {"teacher": teacher, "train.epochs": 1}
    medcls.run("own_data", settings)
    shutil.rmtree(teacher)
    medcls.Classifier(head="tfidf").fit(queries[0][:60], queries[1][:60]).save(teacher)
    with pytest.raises(MedclsError, match="differs in teacher"):
        medcls.run("own_data", settings)


def test_phrases_and_self_training_need_no_telling_row(settings, mute, table, queries):
    phrases = {"label_phrases": dict(zip(LABELS, ("吃药", "价钱", "挂号"), strict=True))}
    teaching = {
        "data.unlabelled": table,
        "teaching.tfidf": 0.95,
        "teaching.epochs": 12,
        "teaching.temperature": 0.1,
    }
    medcls.run("own_data", settings | mute | phrases | teaching)
    assert medcls.load(settings["out"]).score(*queries) > 0.75


def test_unlabelled_text_has_no_labels_and_none_of_the_scored_rows(table, checkpoint):
    for unlabelled in ("rest", table):
        given = {"backbone": checkpoint(), "data": {"train": table, "shots": 2, "unlabelled": unlabelled}}
        recipe = load_recipe("own_data", given)
        data = make_plan(recipe, load_splits(recipe)).splits
        assert len(data.unlabelled) > 80 and not any(document.labels for document in data.unlabelled)
        assert not {d.segments for d in data.unlabelled} & {d.segments for d in (*data.reported, *data.train)}


def test_an_interrupted_run_keeps_its_teachers(settings, tmp_path, monkeypatch):
    settings |= {"teaching.members": 2, "teaching.tfidf": 0.3, "teaching.splices": 1, "train.epochs": 1}
    medcls.run("own_data", settings | {"out": tmp_path / "whole"})
    trained, train = [], fitting._train

    def fail_once_at_the_student(plan, examples, cache):
        if plan.recipe.head == "tfidf":
            return train(plan, examples, cache)
        trained.append("student" if examples.soft_labels is not None else "teacher")
        return train(plan, examples, cache) if trained != ["teacher", "teacher", "student"] else 1 / 0

    monkeypatch.setattr(fitting, "_train", fail_once_at_the_student)
    with pytest.raises(ZeroDivisionError):
        medcls.run("own_data", settings)
    kept = tmp_path / "run" / "checkpoints" / "teacher-2.npz"
    content = kept.read_bytes()
    kept.write_bytes(content[:-99])
    with pytest.raises(MedclsError, match=r"teacher-2\.npz is damaged"):
        medcls.run("own_data", settings)
    kept.write_bytes(content)
    medcls.run("own_data", settings)
    assert trained == ["teacher", "teacher", "student", "student"]
    assert len({(tmp_path / name / "model/model.safetensors").read_bytes() for name in ("run", "whole")}) == 1


def test_the_estimator_teaches_by_default_and_the_papers_recipes_do_not(checkpoint, queries):
    texts, labels = queries
    quick = medcls.Classifier(checkpoint(), settings={"train.max_steps": 1})
    assert quick.fit(texts[:9], labels[:9], unlabelled=iter(texts)).model_.manifest.recipe["teaching"][
        "members"
    ]
    documents = [Document("", (text,), (label,)) for text, label in zip(texts, labels, strict=True)]
    plan = make_plan(load_recipe("kuake_qic_mts", {"backbone": checkpoint()}), Splits(documents))
    assert plan.recipe.teaching.members == 0 and plan.recipe.train.freeze is None


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.unlabelled=rest", "no row is left out"),
        ("teaching.splices=2", "need a teacher"),
        ("label_shares={治疗方案: 0.5}", "describes unlabelled text"),
        ("label_shares={治疗方案: 0.5, 医疗费用: 0.6}", "more than 1"),
        ("label_phrases.牙科=[牙疼]", "label_phrases names 牙科"),
        ("teaching.tfidf=0.4", "need a teacher"),
        ("teaching.epochs=1", "Set train.epochs"),
        ('label_phrases={治疗方案: [" "]}', "label_phrases.治疗方案"),
        ("teacher=nowhere", "holds no model"),
        ("data.folds=3", "choose one"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, override, message):
    with pytest.raises(MedclsError, match=message):
        medcls.run("own_data", settings | parse_overrides([override]))


def test_a_teacher_must_know_every_label(settings, tmp_path):
    medcls.Classifier(head="tfidf").fit(["吃药", "价钱"], LABELS[:2]).save(tmp_path / "two")
    with pytest.raises(MedclsError, match="lacks the label 就医建议"):
        medcls.run("own_data", settings | {"teacher": tmp_path / "two"})


def test_labels_win_the_shares_that_they_are_given():
    scores = np.random.default_rng(0).normal(size=(2000, 4))
    winners = (scores + shift_to_shares(scores, {0: 0.5, 2: 0.05})).argmax(1)
    assert np.bincount(winners)[[0, 2]] / 2000 == pytest.approx([0.5, 0.05], abs=0.005)


@hypothesis_settings(derandomize=True, max_examples=50)
@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_a_splice_is_one_texts_start_and_anothers_end(texts):
    for document in spliced([Document("", (text,)) for text in texts], 5, 0):
        (made,) = document.segments
        assert any(
            any(t.startswith(made[:cut]) for t in texts)
            and any(t.endswith(made[cut:].removeprefix(" ")) or t.endswith(made[cut:]) for t in texts)
            for cut in range(1, len(made))
        )


def test_splices_keep_words_and_sentences_whole():
    made = spliced([Document("", ("aspirin for headache",))], 20, 0)
    assert {word for d in made for word in d.segments[0].split()} == {"aspirin", "for", "headache"}
    abstracts = spliced([Document("", ("One.", "Two."), is_abstract=True)], 20, 0)
    assert {sentence for d in abstracts for sentence in d.segments} == {"One.", "Two."}


@pytest.mark.parametrize("distilled", [True, False])
def test_saved_settings_train_again(settings, teacher, queries, distilled):
    changes = {"teacher": teacher, "teaching.splices": 1} if distilled else {"teaching.members": 0}
    metrics = medcls.run("own_data", settings | changes | {"small_data": True, "train.epochs": 1})
    assert medcls.run(settings["out"] / "recipe.yaml") == metrics
    assert len(clone(medcls.load(settings["out"])).fit(*queries).classes_) == 3


def test_a_students_epochs_allow_for_all_its_texts(checkpoint, teacher):
    labelled = [Document("", (label,), (label,)) for label in LABELS]
    recipe = load_recipe("own_data", {"backbone": checkpoint(), "teacher": teacher})
    many = [Document("", (f"头痛{number}",)) for number in range(2000)]
    assert [
        make_plan(recipe, Splits(labelled, unlabelled=more)).recipe.train.epochs for more in ([], many)
    ] == [20, 3]
