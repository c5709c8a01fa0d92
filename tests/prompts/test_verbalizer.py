import numpy as np
import pytest

from medcls import MedclsError
from medcls.models.backbones import load_backbone
from medcls.prompts.verbalizer import Verbalizer


@pytest.fixture(scope="module")
def build(checkpoint):
    backbone = load_backbone(checkpoint())
    return lambda labels, **words: Verbalizer.build(
        labels, words, backbone.tokenizer, backbone.special["unk"]
    )


def test_overlapping_words_are_distinct_and_weigh_the_same(build):
    weights = build(["病情诊断", "病因分析", "药物", "药物过敏", "x"], x=["手术", "治"]).weights
    assert np.linalg.matrix_rank(weights) == 5
    assert np.allclose(weights.sum(1), 1)
    assert sorted(weights[4][weights[4] > 0]) == [0.25, 0.25, 0.5]


@pytest.mark.parametrize("second", ["牙刷", "刷牙"])
def test_given_words_that_would_tie_are_refused_naming_both(build, second):
    with pytest.raises(MedclsError, match="first and second"):
        build(["first", "second"], first=["牙刷"], second=[second])


def test_a_given_word_outside_the_vocabulary_is_refused(build):
    with pytest.raises(MedclsError, match="🩺"):
        build(["a", "b"], a=["🩺"])


def test_codes_and_unusable_names_are_left_to_their_examples(build):
    labels = ["01", "K35", "A", "🩺", "牙刷", "刷牙", "2型糖尿病", "METHODS"]
    assert build(labels).wordless.tolist() == [True] * 6 + [False] * 2


def test_a_name_with_a_number_in_it_is_no_code(build):
    labels = ["class_3", "LABEL 0", "E11.9", "Type 2 diabetes", "COVID-19", "HbA1c"]
    assert build(labels).wordless.tolist() == [True] * 3 + [False] * 3
