"""Files that could be read in two ways: each gives the clean result, or a message with the remedy."""

import pytest

from medcls.data import ReadOptions, read, read_labelled
from medcls.errors import MedclsError

TEXTS = ["头痛三天伴有恶心", "咳嗽一周夜间加重", "左侧肢体麻木无力", "胸闷气短两个月了"]
COLUMN = "主诉\n" + "".join(f"{text}\n" for text in TEXTS)


def texts(path, **options):
    return ["".join(document.segments) for document in read(path, ReadOptions(**options))]


@pytest.mark.parametrize(
    "content",
    [
        COLUMN,
        COLUMN.replace("\n", "\n\n"),
        "门诊记录\n\n" + COLUMN,
        'Clinic report\nMarch\n""\n' + COLUMN,
        "# Exported: 2024-03-01\n# Source: the clinic\n" + COLUMN,
    ],
)
def test_one_column_under_a_title(save, content):
    assert texts(save("a.csv", content)) == TEXTS


@pytest.mark.parametrize("top", ["门诊记录\n", "三月\n\n"])
def test_a_title_that_could_be_the_header_is_asked_about(save, top):
    path = save("a.csv", top + COLUMN)
    with pytest.raises(MedclsError, match=r"whether the header is .*'主诉'.*--text-column"):
        texts(path)
    assert texts(path, text_column="主诉") == texts(path, familiar={"text_column": "主诉"}) == TEXTS


def test_a_header_is_no_record_however_short_the_texts(save):
    column = "Complaint\nfever\ncough\n"
    assert (
        texts(save("a.csv", column)) == texts(save("b.csv", "# Source: us\n" + column)) == ["fever", "cough"]
    )
    with pytest.raises(MedclsError, match="--text-column"):
        texts(save("c.csv", "Clinic report\n\n" + column))


def test_a_title_above_a_header_with_an_unfilled_column(save):
    table = COLUMN.replace("\n", ",\n").replace("主诉,", "主诉,科室")
    assert texts(save("a.csv", "门诊记录,\n,\n" + table)) == TEXTS


def test_one_column_from_a_spreadsheet_that_separates_with_semicolons(save):
    path = save("a.csv", 'text\nFever, then a cough\nRash\tlegs\n"Pain; no ""fever"""\nItch\n')
    assert texts(path) == ["Fever, then a cough", "Rash\tlegs", 'Pain; no "fever"', "Itch"]


@pytest.mark.parametrize(
    "content",
    [
        "主诉,建议\n,多休息并及时就医\n,按时服药一周后复查\n",
        "姓名,主诉\n甲某,\n乙某,\n",
        "患者号,科室\n" + "".join(f"{number},{'内外'[number % 2]}科\n" for number in range(9)),
    ],
)
def test_no_other_column_stands_in_for_an_empty_or_missing_text(save, content):
    with pytest.raises(MedclsError, match="--text-column"):
        texts(save("a.csv", content))


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
def test_an_rct_file_that_went_through_a_spreadsheet(save, name):
    lines = ["###1\t\t", 'A\t"We gave 1,200 a ""sham""."\t', 'B\t"It worked."', 'B\t"Sham", not "real"']
    (document,) = read_labelled(save(name, "\r\n".join(lines)))
    assert document.segments == ('We gave 1,200 a "sham".', '"It worked."', '"Sham", not "real"')


def test_an_abstract_that_opens_with_its_methods_is_not_joined_to_the_one_above(save):
    lines = ["We asked.", "METHODS: We did. RESULTS: It fell.", "METHODS: We tried.", "RESULTS: It rose."]
    documents = read(save("a.txt", "\n".join(lines)), abstracts=True)
    assert [document.segments for document in documents] == [
        ("We asked.",),
        ("We did.", "It fell."),
        ("We tried.", "It rose."),
    ]


def test_labels_that_look_alike_are_one(save):
    labels = ["Ménière", "Me\u0301nie\u0300re", "Ménière\u200b", "CT(1)", "ＣＴ（１）", "m²", "m2"]
    documents = read_labelled(save("a.csv", "text,label\n" + "".join(f"a,{label}\n" for label in labels)))
    assert {document.labels[0] for document in documents} == {"Ménière", "CT(1)", "m²", "m2"}
