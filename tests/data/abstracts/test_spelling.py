from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data.abstracts import canonical

NICTA = Path(__file__).parents[4] / "shared/data/nicta_piboso/train_clean.txt"


@pytest.mark.parametrize(
    ("tokenised", "typed", "expected"),
    [
        ("It fell ( p = 0.03 ) .", "It fell(p=0.03).", "It fell (p = 0.03)."),
        (
            "45 % -LSB- 95 % CI : 1,200 ; P < .01 -RSB-",
            "45% [95%CI:1,200;P<.01]",
            "45% [95% CI: 1,200; P < .01]",
        ),
        ("We do n't use `` usual care , '' .", "We don’t use “usual care,”.", 'We don\'t use "usual care,".'),
        ("a patient 's and nurses ' ` own ' care", "a patient's and nurses' 'own' care", None),
        ("5 + / - 2 mg / kg at 1:1", "5+/-2 mg/kg at 1:1", "5 ± 2 mg/kg at 1:1"),
        ("pre - and ( IL ) -6 can not cost $ 5", "pre- and (IL)-6 cannot cost $5", None),
        ("age > = 18 in the U.S. .", "age>=18 in the U.S.", "age >= 18 in the U.S."),
        ("See http://example.org/a .", "See http://example.org/a.", None),
        ("患者好转，随访三月。", "患者好转，随访三月。", None),
    ],
)
def test_both_spellings_meet(tokenised, typed, expected):
    expected = expected or typed
    assert canonical(tokenised) == canonical(typed) == canonical(expected) == expected


PIECES = [*"aZ15 .,:;%=<>+-/$?()[]'`\"“”’–±", " ", " ", "n't", "'s", "-LSB-", " and ", "can", "not"]


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_is_idempotent_and_keeps_letters_and_digits(text):
    once = canonical(text)
    assert canonical(once) == once
    assert list(filter(str.isalnum, once)) == list(filter(str.isalnum, text.replace("-LSB-", "")))


@pytest.mark.skipif(not NICTA.exists(), reason="needs ../shared")
def test_real_tokenised_text_reads_naturally():
    for line in NICTA.read_text(encoding="utf-8").splitlines():
        once = canonical(line.partition("\t")[2])
        assert canonical(once) == once
        assert not any(trace in once for trace in ("( ", " )", " ,", " %", "``", " n't"))
