import pytest

from medcls.study import load_study
from medcls.study.statistics import Paired, normality, paired_test, spread

# The first paper's Tables 7 and 8: Shapiro–Wilk for fine-tuning and for prompt-tuning, then the t-test.
PRINTED = [
    ("KUAKE-QIC", "google-bert/bert-base-chinese", 0.1716, 0.6121, 1.967e-4),
    ("KUAKE-QIC", "ernie-health-chinese", 0.3743, 0.9924, 1.465e-10),
    ("CHIP-CTC", "google-bert/bert-base-chinese", 0.4304, 0.2444, 0.06125),
    ("CHIP-CTC", "ernie-health-chinese", 0.358, 0.8976, 4.078e-7),
]


@pytest.mark.parametrize(("task", "backbone", "fine_normal", "prompt_normal", "p"), PRINTED)
def test_the_first_papers_p_values_follow_from_its_appendix(task, backbone, fine_normal, prompt_normal, p):
    study = load_study("paper1_seeds", {"task": task, "backbone": backbone, "seed": 1})
    fine, prompt = (study.paper.scores(cell.place) for cell in study.cells)
    test = paired_test(fine, prompt)
    assert [float(f"{value:.4g}") for value in (normality(fine), normality(prompt), test.p_greater)] == [
        fine_normal,
        prompt_normal,
        p,
    ]
    assert test.p_two_sided == pytest.approx(2 * test.p_greater)
    assert (test.low > 0) == (test.p_two_sided < 0.05)


def test_the_interval_is_students():
    test = paired_test([5, 1, 3], [6, 3, 6])  # differences 1, 2, 3
    half = 4.302653 / 3**0.5  # t at 97.5% with two degrees of freedom
    assert (test.difference, test.low, test.high) == pytest.approx((2, 2 - half, 2 + half))
    assert spread([1, 2, 3]) == 1


def test_nothing_is_tested_without_spread():
    assert paired_test([0.5], [0.75]) == Paired(0.25)
    assert paired_test([0.1, 0.2, 0.3], [0.2, 0.3, 0.4]).p_two_sided is None
    assert normality([0.1, 0.2]) is normality([0.5] * 5) is spread([0.5]) is None
