from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from medcls.data.abstracts import canonical, clean_abstract, split_abstract
from medcls.data.abstracts.markup import element_text

PROSE = "Falls are common. We enrolled 80 adults."
SENTENCES = ("Falls are common.", "We enrolled 80 adults.")


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("10<sup>5</sup> cells", "10^5 cells"),
        ("3×10<sup>-</sup><sup>3</sup> M", "3×10^-3 M"),
        ("10 <sup>6 </sup>cells", "10^6 cells"),
        ("<i>10</i><sup><i>4</i></sup>", "10^4"),
        ("2<sup>n-1</sup> and e<sup>0.5</sup>", "2^(n-1) and e^0.5"),
        ("1.73 m<sup>2</sup> of Ca<sup>2+</sup> in CD4<sup>+</sup>", "1.73 m2 of Ca2+ in CD4+"),
        ("the 1<sup>st</sup> at 37<sup>°</sup>", "the 1st at 37°"),
        ("SO<sub>4</sub><sup>2-</sup>", "SO4^2-"),
        ("10 <sup>18</sup>F scans", "10 18F scans"),
        ("in 2019<sup>12</sup> and 45<sup>3,4</sup>", "in 2019[12] and 45[3,4]"),
        ("It was 0.5.<sup>3</sup> We", "It was 0.5.[3] We"),
        ("log<sub>2</sub>8, P2<sub>1</sub>, FEV<sub>1</sub>, T<sub>H</sub>17", "log2 8, P2_1, FEV1, TH17"),
        ("2<sup>1</sup>/<sub>2</sub> years", "2 1/2 years"),
        ("<math> <msup> <mn>10</mn> <mrow><mo>-</mo><mn>4</mn></mrow> </msup> </math>", "10^-4"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "2 1/2"),
        ("<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>", "(a+1)/2"),
        ("<math><msqrt><mn>2</mn></msqrt><annotation>sqrt 2</annotation></math>", "√(2)"),
    ],
)
def test_no_number_changes(marked, plain):
    assert clean_abstract(marked) == clean_abstract(escape(marked)) == plain
    assert element_text(etree.fromstring(f"<a>{marked}</a>")) == plain


def test_a_power_survives_respelling_and_a_citation_ends_its_sentence():
    assert canonical("We gave 10^-3 M.") == "We gave 10^-3 M."
    assert split_abstract("It is known.<sup>1,2</sup> We asked.")[0] == ("It is known.[1,2]", "We asked.")


@pytest.mark.parametrize("escapes", range(3))
@pytest.mark.parametrize(
    "section",
    [
        "<sec><title>{}</title><p>{}</p></sec>",
        '<jats:sec id="s"><jats:title>{}:</jats:title>\n<jats:p>{}</jats:p></jats:sec>',
        "<H4>{}</H4>{}",
        "<p><b>{}</b> {}",
        "<strong>{}:</strong> {}<br>",
        '<AbstractText Label="{}">{}</AbstractText>',
    ],
)
def test_titles_become_headings(section, escapes):
    text = section.format("Background", "Falls are <i>common</i>.") + section.format("Results", "P &lt; 0.05")
    for _ in range(escapes):
        text = escape(text)
    assert split_abstract(text) == (("Falls are common.", "P < 0.05"), ("Background", "Results"))
    assert clean_abstract(text) == "Background: Falls are common. Results: P < 0.05"


def test_a_bold_first_word_is_no_heading():
    assert split_abstract("<p><b>Patients</b> were seen.</p>") == (("Patients were seen.",), ())


def test_paragraphs_split_and_the_title_abstract_is_no_heading():
    assert split_abstract("<title>Abstract</title><p>One</p><p>two &#956;g</p>.") == (("One", "two μg"), ())


@pytest.mark.parametrize(
    "text",
    [
        "It fell (p < 0.05, 0.01<p<0.05) at <5 years and >2.",
        "If a<b and c>d, or x<i>y, it holds.",
        "We typed <script>alert(1)</script> and <b> into the form.",
        "R&D at AT&T; see x?a=1&para=2.",
        "Copyright law limits text mining. Copyright of MRI scans belongs to Trusts.",
        "We asked. Copyright 1976 reforms were unknown to most.",
        "We did three things. (c) 2000 patients were enrolled.",
        "We used the MoCA © 2010 version in adults.",
        "Published by Cochrane, the review was cited often.",
        "All rights reserved to patients were respected.",
        "No abstract was excluded.",
        "METHODS:  Two  spaces\nand a line stay.",
    ],
)
def test_prose_stays(text):
    assert clean_abstract(text) == text


@pytest.mark.parametrize(
    "notice",
    [
        "© 2020 Example Ltd. All rights reserved.",
        "\xa0©\xa02020\xa0Example\xa0Ltd.",
        "© 2020 Example AG. Verlag Ko\u0308ln.",
        "Copyright © 2019 The Authors. Published by Example B.V. on behalf of the society of falls.",
        "(C) 2007 S. Example AG, Basel",
        "Copyright 2009 Example & Sons, Ltd.",
        "© The Author(s) 2021. This work is shared under a CC BY licence.",
        "This article is protected by copyright. All rights reserved.",
        "Published by Example Inc.",
        "(PsycInfo Database Record (c) 2020 APA, all rights reserved)",
        "(PsycINFO Database Record",
        "(ABSTRACT TRUNCATED AT 250 WORDS)",
        "[ABSTRACT FROM AUTHOR]\nCopyright of Falls is the property of Example. However, users may print it.",
    ],
)
def test_notices_get_no_role(notice):
    assert clean_abstract(f"{PROSE} {notice}") == PROSE
    assert split_abstract(f"<p>{PROSE}</p><p>{notice}</p>") == (SENTENCES, ())


@pytest.mark.parametrize("notice", ["© 2016 Example B.V. ", "© 2016 Example Ltd", "© 2016, A Society."])
def test_a_notice_in_front_takes_no_text_with_it(notice):
    assert split_abstract(notice + PROSE)[0] == SENTENCES


@pytest.mark.parametrize("after", ["TRIAL REGISTRATION: NCT01.", "患者好转。", "Licensed nurses helped."])
def test_text_after_a_notice_stays(after):
    assert clean_abstract(f"{PROSE} © 2020 Example. {after}") == f"{PROSE}\n{after}"


@pytest.mark.parametrize("text", ["[No abstract available]", "<p>Abstract not available.</p>", "暂无摘要"])
def test_a_placeholder_is_no_abstract(text):
    assert (clean_abstract(text), split_abstract(text)) == ("", ((), ()))


def test_chinese_headings_without_a_colon():
    headings = ("目的", "方法", "结果", "结果", "结论")
    assert split_abstract("目的探讨疗效。方法将患者分组。结果跌倒减少。结果显示安全。结论训练有效。") == (
        ("探讨疗效。", "将患者分组。", "跌倒减少。", "结果显示安全。", "训练有效。"),
        headings,
    )
    assert split_abstract("目的探讨疗效。方法将患者分组。结果显示安全。结论有效。")[0][2] == "结果显示安全。"
    assert split_abstract("目的基因已克隆。结果显示表达升高。结论尚不明确。")[1] == ()


def test_headings_in_other_languages():
    text = "OBJECTIF : Voir. Matériel et méthodes : Un essai. Resultados: Bien. Schlussfolgerung: Gut."
    assert split_abstract(text)[1] == ("OBJECTIF", "Matériel et méthodes", "Resultados", "Schlussfolgerung")


TAGS = [
    f"<{slash}{name}>"
    for slash in ("", "/")
    for name in ["p", "i", "b", "sup", "sub", "math", "mfrac", "msup", "br"]
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*TAGS, "Q", "7", " ", ".", "<", "&amp;"]), max_size=30).map("".join))
def test_any_nesting_of_tags_keeps_the_text(text):
    for result in (clean_abstract(text), "".join(split_abstract(text)[0])):
        assert [mark for mark in result if mark in "Q7"] == [mark for mark in text if mark in "Q7"]


def test_tags_nested_without_end():
    assert clean_abstract("<sup>" * 5000 + "a</sup>") == "a"
