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


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
@pytest.mark.parametrize("last", [2, 5])
@pytest.mark.parametrize("order", [1, -1])
def test_a_stray_quote_swallows_no_rows(save, name, separator, last, order):
    rows = [[f"complaint {number}", "xy"[number % 2]] for number in range(8)]
    rows[1][0], rows[last][0] = '"It hurts', 'she said so"'
    path = save(name, "".join(separator.join(row[::order]) + "\n" for row in [["text", "label"], *rows]))
    assert [[*d.segments, *d.labels] for d in read_labelled(path)] == rows


@pytest.mark.parametrize(
    "rows", [['"It hurts', "itch", "rash"], ["itch", '"It hurts'], ['"It hurts', 'a "bad" itch']]
)
def test_a_quote_that_never_closes_in_a_tsv_is_text(save, rows):
    assert (
        texts(save("a.tsv", "id\ttext\n" + "".join(f"{i}\t{row}\n" for i, row in enumerate(rows, 1)))) == rows
    )


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("a.tsv", "Fever\nsince May"),
        ("a.csv", "Fever, cough\nsince May"),
        ("a.csv", "CRP 10,5\nhigh"),
        ("a.csv", 'Fever,cough\nand ""flu""'),
    ],
)
def test_a_quoted_cell_can_hold_a_line_break(save, name, cell):
    separator = "\t" if name == "a.tsv" else ","
    rows = [("text", "label"), ("a", "cough"), (f'"{cell}"', "1")]
    assert texts(save(name, "".join(separator.join(row) + "\n" for row in rows))) == [
        "a",
        cell.replace('""', '"'),
    ]


def test_lines_that_could_be_rows_or_one_cell_are_asked_about(save):
    with pytest.raises(MedclsError, match="row 2: cannot tell whether a quote opens a cell of 2 lines"):
        texts(save("a.tsv", 'text\tlabel\n"Sodium\tlow\nsince May"\tx\n'))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("1.0 1.0 1 1.00 2.0 0.5", "1 1 1 1 2.0 0.5"),
        ("101 101.0 01 1", "101 101 01 1"),
        ("250.1 250.10 250.0 250.00 250", "250.1 250.10 250.0 250.00 250"),
    ],
)
def test_a_whole_number_is_one_label_and_codes_stay_apart(save, cells, labels):
    path = save("a.csv", "text,label\n" + "".join(f"a,{cell}\n" for cell in cells.split()))
    assert [document.labels[0] for document in read_labelled(path)] == labels.split()
