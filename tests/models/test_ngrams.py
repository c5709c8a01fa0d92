import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import medcls
from medcls.data import Document, read_labelled
from medcls.families.saved import ROLES
from medcls.models.ngrams import count_words

SAMPLES = ROLES.with_name("samples")

ABSTRACT = (
    "Falls are common among older adults. The aim of this study was to test a balance class. "
    "We randomly assigned 80 adults to the class or to usual care. "
    "Falls were 30% lower in the class (p = 0.01). These findings suggest that classes should be offered."
)
ROLES_IN_ORDER = ["BACKGROUND", "OBJECTIVE", "METHODS", "RESULTS", "CONCLUSIONS"]


def grams(*texts):
    counts = count_words([Document("", texts, is_abstract=True)])
    return [counts.columns[counts.rows == row].tolist() for row in range(len(texts))]


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_a_sentence_has_the_same_ngrams_in_any_company(texts):
    assert grams(*texts) == [grams(text)[0] for text in texts]


def test_case_numbers_and_tokenising_make_no_difference():
    typed, tokenised, other = grams("Pain fell (p=0.03).", "pain fell ( p = 0.5 ) .", "Pain rose (p=0.03).")
    assert typed == tokenised != other


@pytest.mark.parametrize("several", [False, True])
def test_it_learns_is_calibrated_and_is_saved_as_it_answers(queries, tmp_path, several):
    texts, labels = queries[0], [[label] for label in queries[1]] if several else queries[1]
    fitted = medcls.Classifier(head="ngrams").fit(texts[:90], labels[:90])
    assert fitted.score(texts[90:], labels[90:]) > 0.9 and fitted.model_.is_calibrated
    fitted.save(tmp_path / "model")
    found = medcls.load(tmp_path / "model").predict_proba([*texts, ""])
    assert np.array_equal(found[:-1], fitted.predict_proba(texts)) and np.isnan(found[-1]).all()


def test_it_learns_from_a_teacher_what_its_own_labels_never_show(queries, tmp_path):
    texts, labels = queries
    reworded = [
        text.replace("吃药", "服用").replace("价钱", "多贵").replace("挂号", "哪科") for text in texts
    ]
    medcls.Classifier(head="tfidf").fit(reworded[:90], labels[:90]).save(tmp_path / "teacher")
    alone = medcls.Classifier(head="ngrams").fit(texts[:9], labels[:9])
    taught = medcls.Classifier(head="ngrams", settings={"teacher": tmp_path / "teacher"})
    taught.fit(texts[:9], labels[:9], unlabelled=reworded[:90])
    assert alone.score(reworded[90:], labels[90:]) < 0.6 and taught.score(reworded[90:], labels[90:]) > 0.9


def test_roles_labels_abstracts_without_paddle():
    script = (
        "import json, sys; sys.modules.update(paddle=None, numba=None); import medcls; "
        f"print(json.dumps(medcls.load('roles').predict([{ABSTRACT!r}])[0].tolist()))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert json.loads(done.stdout or "[]") == ROLES_IN_ORDER, done.stderr


def test_roles_is_small_and_right_on_the_samples():
    assert sum(file.stat().st_size for file in ROLES.iterdir()) <= 5_000_000
    abstracts = read_labelled(SAMPLES / "abstracts_train.txt")
    sentences, labels = zip(*((list(d.segments), list(d.labels)) for d in abstracts), strict=True)
    assert medcls.load("roles").score(sentences, labels) > 0.85


def test_a_model_of_ones_own_called_roles_comes_first(cli, queries, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "abstract.txt").write_text(ABSTRACT)
    assert cli("predict", "roles", "abstract.txt", "-o", "roles/")[0] == 0  # a folder of output is no model
    assert medcls.load("roles").classes_.tolist() == sorted(ROLES_IN_ORDER)
    medcls.Classifier(head="ngrams").fit(*queries).save("roles/model")
    assert medcls.load("roles").classes_.tolist() == sorted(set(queries[1]))
