import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data.abstracts import split_abstract
from medcls.data.abstracts.sentences import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "The dose was 5 +/- 2 mg. |We gave it daily.",
        "It binds NF-kappa B. |We found more.",
        "Yan et al. [2004] showed it. |So did Li et al. |We did not.",
        "P. syringae pv. tabaci grew. |E. coli died.",
        "Pain fell (p = 0.03). |The effect lasted.",
        "Pain fell ( p = 0.03 ) . |The effect lasted .",
        "患者好转。|随访三月。",
        "他说“好转。”|真的吗？！|是。",
        "All had cancer. |Scans were by CT. |Each took 5 min. |Most were at rest.",
        "They lacked vitamin D. |Levels rose in group A. |Mortality fell.",
        "It was named by J. Smith at St. Mary's, e.g. Ward No. 4.",
        "Costs fell in the U.S. |They rose at the U.S. Army (3 vs. 4).",
        "Levels rose. |p53 fell. |mRNA fell. |25 patients died.",
        "1. We enrolled adults. |2. We followed them.",
        "Does it work? |We asked.",
        "we enrolled adults. |they recovered.",
    ],
)
def test_splits_where_a_reader_would(marked):
    sentences = tuple(part.strip() for part in marked.split("|"))
    assert split_abstract(marked.replace("|", "")) == (sentences, ())


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        ("METHODS: We tried. RESULTS: It worked.", ("METHODS", "RESULTS")),
        ("Material and methods: We tried.Results: It worked.", ("Material and methods", "Results")),
        (
            "Importance: We tried. Main Outcomes and Measures: It worked.",
            ("Importance", "Main Outcomes and Measures"),
        ),
        ("AIM(S): We tried. SO WHAT: It worked.", ("AIM(S)", "SO WHAT")),
        ("BACKGROUND. We tried. RESULTS -- It worked.", ("BACKGROUND", "RESULTS")),
        ("CASE REPORT We tried. RESULTS It worked.", ("CASE REPORT", "RESULTS")),
        ("Methods\r\nWe tried.\r\n\r\nResults\r\nIt worked.", ("Methods", "Results")),
        ("MATERIALS AND\nMETHODS: We\ntried. RESULTS : It worked.", ("MATERIALS AND METHODS", "RESULTS")),
        ("We tried. Conclusions: It worked.", ("", "Conclusions")),
        ("UNLABELLED: We tried. RESULTS: It worked.", ("", "RESULTS")),
        ("METHODS: DESIGN: We tried. [Results] It worked. CONCLUSIONS:", ("DESIGN", "Results")),
    ],
)
def test_headings_leave_the_text(text, headings):
    assert split_abstract(text) == (("We tried.", "It worked."), headings)


@pytest.mark.parametrize("form", ["{}：", "{}:", "{} ", "【{}】"])
def test_chinese_headings(form):
    text = f"{form.format('目的')}观察疗效。{form.format('材料与方法')}纳入患者。结果显示好转。"
    assert split_abstract(text) == (
        ("观察疗效。", "纳入患者。", "结果显示好转。"),
        ("目的", "材料与方法", "材料与方法"),
    )


@pytest.mark.parametrize(
    ("text", "sentence", "heading"),
    [
        ("RESULTS 80 adults came.", "80 adults came.", "RESULTS"),
        ("CONCLUSIONS HIV is rare.", "HIV is rare.", "CONCLUSIONS"),
        ("STUDY Design: A trial.", "A trial.", "STUDY Design"),
        ("METHODS: IMPACT Trial sites joined.", "IMPACT Trial sites joined.", "METHODS"),
        ("They joined the\nIMPACT Study.", "They joined the IMPACT Study.", "AIM"),
        ("STUDY 2 was small.", "STUDY 2 was small.", "AIM"),
    ],
)
def test_capitals_with_no_colon_are_a_heading_only_where_they_open_a_section(text, sentence, heading):
    sentences, headings = split_abstract(f"CONTEXT Falls hurt. AIM To test it. {text}")
    assert (sentences, headings) == (("Falls hurt.", "To test it.", sentence), ("CONTEXT", "AIM", heading))


def test_heading_after_a_missing_full_stop():
    assert split_abstract("AIM: To test it RESULTS: It worked.") == (
        ("To test it", "It worked."),
        ("AIM", "RESULTS"),
    )


@pytest.mark.parametrize(
    "text",
    [
        "We tried. Exclusion criteria were: age and sex.",
        "COVID-19: a review. BMI: 25.",
        "We tried. In conclusion: it worked.",
        "We tried. Primary endpoint: death.",
        "We tried. CONSORT Guidelines were followed.",
        "We used the SAMPLE Checklist.",
        "AIMS Scores fell. AIMS Scores rose.",
        "We joined the AIM study: it worked.",
        "We used two methods: surgery and rest.",
        "We tried. Results\nwere good.",
        "我们得到以下结果：好转。",
    ],
)
def test_ordinary_colons_are_text(text):
    sentences, headings = split_abstract(text)
    assert (" ".join(sentences), headings) == (" ".join(text.split()), ())


def test_sections_that_a_reference_manager_joined_with_semicolons_are_sentences():
    parts = [
        "To compare two drugs (A and B).;",
        "Both (Acme Inc.; Leeds) took 5 min.; 9 had more.;",
        "One won.",
    ]
    assert split_sentences(" ".join(parts)) == parts


def test_a_short_section_is_not_a_heading():
    assert split_abstract("DESIGN: Case report.") == (("Case report.",), ("DESIGN",))


@pytest.mark.parametrize("unit", ["A", ".", "a. ", "AAA ", " ", "\n", "Aa ", "(", "。", "AIM: x. "])
def test_one_very_long_text_ends(unit):
    sentences, _ = split_abstract(unit * 20_000)
    assert "".join("".join(sentences).split()) == "".join(unit.replace("AIM:", "").split()) * 20_000


@settings(derandomize=True)
@given(st.text('aB1 .?!\n"()。方'))
def test_no_character_is_lost(text):
    sentences = split_sentences(text)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)


SENTENCES = st.sampled_from(["We gave 2.5 mg.", "Groups were: A and B.", "It fell (3 vs. 4).", "Why?"])
HEADINGS = st.sampled_from(["METHODS", "Results", "STUDY DESIGN", "Background and aims"])


@settings(derandomize=True)
@given(
    st.lists(st.tuples(HEADINGS, st.lists(SENTENCES, min_size=1))), st.sampled_from([" ", "\n", "\r\n\r\n"])
)
def test_sections_come_back(sections, gap):
    text = gap.join(f"{heading}: {' '.join(sentences)}" for heading, sentences in sections)
    expected = [(sentence, heading) for heading, sentences in sections for sentence in sentences]
    assert list(zip(*split_abstract(text), strict=True)) == expected
