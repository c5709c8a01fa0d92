import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls import MedclsError
from medcls.prompts.template import Part, Template


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{text}的意图是[MASK]", "no slot"),
        ("{label}", "no {text}"),
        ("{txt} {label}", "unknown field {txt}"),
        ("{text.__class__} {label}", "unknown field"),
        ("{text} {label} {label}", "twice"),
        ("{text} { {label}", "lone {"),
        ("{...} {label} {text}", "unknown field"),
        ("{before} {label} {text} {...}", "remove {before}"),
    ],
)
def test_a_bad_template_is_refused_with_its_cause(source, cause):
    with pytest.raises(MedclsError) as error:
        Template.parse(source)
    assert cause in str(error.value)


def test_only_fine_tuning_may_lack_a_slot():
    assert Template.parse("{text}", needs_slot=False).fields == ["text"]
    with pytest.raises(MedclsError, match="no slot"):
        Template.parse("{text} {...}", needs_slot=False)


@settings(derandomize=True)
@given(st.text(min_size=1), st.text(min_size=1), st.booleans())
def test_any_words_survive_once_their_braces_are_doubled(first, second, joint):
    a, b = (words.replace("{", "{{").replace("}", "}}") for words in (first, second))
    template = Template.parse(a + "{text}" + b + "{label}" + " {...}" * joint)
    assert template == Template((Part(None, first), Part("text"), Part(None, second), Part("label")), joint)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["{", "}", "{text}", "{label}", "{...}", "a", " ", "{after}"])).map("".join))
def test_any_source_is_refused_or_has_one_slot_and_one_text(source):
    try:
        fields = Template.parse(source).fields
    except MedclsError:
        return
    assert fields.count("label") == fields.count("text") == 1
