import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from medcls.data import Document, ReadOptions, read, read_labelled, with_titles
from medcls.data.streams import MAX_RECORD
from medcls.errors import MedclsError

SHARED = Path(__file__).parents[3] / "shared" / "data"
ROWS = [
    ("头痛三天伴有恶心", "神经"),
    ("咳嗽一周夜间加重", "呼吸"),
    ("左侧肢体麻木无力", "神经"),
    ("胸闷气短两个月", "呼吸"),
]
BODY = "".join(f"{text},{label}\n" for text, label in ROWS)
CLEAN = "text,label\n" + BODY
RECORDS = [{"query": text, "label": label} for text, label in ROWS]
seeded = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def pairs(documents):
    return [(*document.segments, *document.labels) for document in documents]


FORMS = {
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank-rows.csv": CLEAN.replace("\n", "\n\n,\n"),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "hint.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs.csv": CLEAN.replace(",", "\t"),
    "capitals.CSV": " Text , LABEL\n" + BODY,
    "title.csv": "Clinic export, March\n\n" + CLEAN,
    "caption.csv": "导出日期：,2024-03-01\n主诉,科室\n" + BODY,
    "padded.csv": CLEAN.replace(",", "\0\0,").replace("\n", "\0\n"),
    "padded.json": json.dumps(RECORDS).replace('"}', '\\u0000"}'),
    "own-names.csv": "门诊记录,\n主诉,科室\n" + BODY,
    "no-header.txt": BODY.replace(",", "\t"),
    "repeated-header.csv": CLEAN + "\ufefftext,label\n",
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"data": RECORDS}),
    "lines.json": "\n\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", FORMS)
def test_saved_forms_read_as_the_clean_file(save, name):
    path = save(name, FORMS[name])
    assert pairs(read_labelled(path)) == ROWS
    assert pairs(read(path)) == [(text,) for text, _ in ROWS]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_needs_its_option(save, encoding):
    path = save("a.csv", CLEAN.encode(encoding))
    assert pairs(read_labelled(path, ReadOptions(encoding=encoding))) == ROWS
    with pytest.raises(MedclsError, match=r"--encoding.*data\.encoding"):
        read_labelled(path)


def test_labels_and_ids_stay_as_typed_and_spellings_merge(save):
    labels = ["NA", "None", "01", "1.0", "disease", "Disease ", "Disease"]
    documents = read_labelled(
        save("a.csv", "id,text,label\n" + "".join(f"00{i},a,{x}\n" for i, x in enumerate(labels, 7)))
    )
    assert [document.labels[0] for document in documents] == labels[:4] + ["Disease"] * 3
    assert documents[0].id == "007"


FAULTS = {
    "text.csv": ("text,label\n ,呼吸\n", "'text' is empty"),
    "label.csv": ("text,label\n头痛\n", "'label' is empty"),
    "comma.csv": (CLEAN + "fever, cough,呼吸\n", "row 6 has more cells"),
    "quote.csv": (CLEAN + '"fever,a\nb,c\n', "row 6: a quoted cell"),
    "header.csv": ("text,label\n", "no records"),
    "two-labels.csv": (
        "主诉,科室,性别\n" + BODY.replace("经\n", "经,男\n").replace("吸\n", "吸,女\n"),
        "'性别'.*--label-column",
    ),
    "two-texts.csv": ("问,答,label\n头痛三天怎么办,建议多休息并及时就医,a\n", "'答'.*--text-column"),
    "no-header.csv": ("头痛三天伴有恶心\n咳嗽一周夜间加重\n", "looks like a text"),
    "broken.jsonl": ('{"text": "a", "label": "b"}\n{"text": \n', "line 2, column"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "columns.json": ('{"text": ["a", "b"], "label": ["x", "y"]}', "list or an object"),
    "uneven.jsonl": ('{"sentences": ["a", "b"], "labels": ["x"]}', "as many labels"),
    "rct.txt": ("###1\nMETHODS\tWe did.\nWe saw.\n", "line 3 is not"),
    "rct-column.txt": ("###1\nMETHODS\tWe did.\tchecked\n", "line 2 has a second tab"),
    "rct-order.txt": ("###1\n" + "We did it. " * 9 + "\tMETHODS\n", "line 2: the label must come first"),
    "rct-quotes.txt": ('###1\n"METHODS"\t"We did."\n', "line 2: .*without quotes"),
    "rct-title.txt": ("My trials\n###1\nMETHODS\tWe did.\n", "line 1 is not"),
    "words.rtf": ("{\\rtf1 fever}", "rich text"),
    "packed.7z": (b"7z\xbc\xaf\x27\x1c", "an archive"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    "old.xls": (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
    "damaged.xlsx": (b"PK\x03\x04 and no more", "not a readable xlsx"),
    "endless.csv": ("a" * (MAX_RECORD + 1), "over the limit"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_faults_name_the_file_and_the_cause(save, name):
    content, message = FAULTS[name]
    with pytest.raises(MedclsError, match=f"{name}.*{message}"):
        read_labelled(save(name, content))


def test_options_choose_columns(save):
    path = save("a.csv", "no,text,body,kind\n9,a,b,c\n")
    (document,) = read_labelled(path, ReadOptions("Body", "kind", "no"))
    assert (document.id, document.segments, document.labels) == ("9", ("b",), ("c",))
    with pytest.raises(MedclsError, match="no column 'note'"):
        read_labelled(path, ReadOptions("note"))


def test_the_label_column_is_chosen_from_every_row(save):
    rows = "".join(f"{'头痛' * 3}{i},{'内科' if i < 300 else '外科'},{'男女'[i % 2]}\n" for i in range(400))
    with pytest.raises(MedclsError, match="--label-column"):
        read_labelled(save("a.csv", "主诉,科室,性别\n" + rows))


def test_a_record_with_no_text_keeps_its_place_and_its_row(save):
    documents = list(read(save("a.csv", "text,age\n,7\nfever,8\n")))
    assert [(d.id, d.segments, d.columns["age"]) for d in documents] == [
        ("1", (), "7"),
        ("2", ("fever",), "8"),
    ]


def test_a_quote_that_opens_an_unquoted_tsv_cell_is_text(save):
    assert pairs(read_labelled(save("a.tsv", 'text\tlabel\n"Silent" stroke\tx\n'))) == [
        ('"Silent" stroke', "x")
    ]


def test_reading_streams(save):
    documents = read(save("a.jsonl", '{"text": "a"}\n' * 1000 + "broken\n"))
    assert next(documents).segments == ("a",)
    with pytest.raises(MedclsError, match="line 1001"):
        list(documents)


def test_workbook_sheets_and_numbers_as_shown(tmp_path):
    from openpyxl import Workbook

    book, path = Workbook(), tmp_path / "a.xlsx"
    book.active.title = "Read me"
    book.active.append(["Exported from the clinic"])
    sheet = book.create_sheet("三月")
    for row in [("门诊记录",), (), ("编号", "主诉", "科室"), *((i, *row) for i, row in enumerate(ROWS, 7))]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(path)
    documents = read_labelled(path)
    assert pairs(documents) == ROWS
    assert [document.id for document in documents[:2]] == ["007", "8"]
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(MedclsError, match="--sheet"):
        read_labelled(path)
    assert pairs(read_labelled(path, ReadOptions(sheet="三月"))) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "We gave aspirin to adults. Pain fell.\nRats were fed daily. They grew.\n",
        "We gave aspirin\nto adults. Pain\nfell.\n\nRats were fed daily.\nThey grew.",
        "text,Abstract\nx,We gave aspirin to adults. Pain fell.\ny,Rats were fed daily. They grew.\n",
        "PMID- 1\nAB  - We gave aspirin to adults. Pain fell.\n\n"
        "PMID- 2\nAB  - Rats were fed daily. They grew.\n",
        "###1\nA\tWe gave aspirin to adults.\nB\tPain fell.\n\n###2\nA\tRats were fed daily.\nB\tThey grew.",
    ],
)
def test_abstracts_in_a_txt_file(save, content):
    assert [document.segments for document in read(save("a.txt", content), abstracts=True)] == [
        ("We gave aspirin to adults.", "Pain fell."),
        ("Rats were fed daily.", "They grew."),
    ]


def test_lines_without_a_full_stop_are_not_taken_for_wrapping(save):
    assert len(list(read(save("a.txt", "Pain fell\nRats grew\nNobody died\n"), abstracts=True))) == 3


def test_sentence_lists_take_the_first_label_and_join_for_a_query_model(save):
    path = save("a.jsonl", '{"abstract_id": 5, "sentences": ["A b.", "C d."], "labels": [["X", "Z"], ["Y"]]}')
    (document,) = read_labelled(path)
    assert (document.id, document.labels, document.is_abstract) == ("5", ("X", "Y"), True)
    assert pairs(read(path)) == [("A b. C d.",)]


def test_titles_come_from_a_side_table(save):
    documents = [Document("1", ("a",)), Document("2", ("b",), title="Own"), Document("3", ("c",))]
    titled = with_titles(documents, save("t.tsv", "pmid\ttitle\n1\tOne\n2\tTwo\n"))
    assert [document.title for document in titled] == ["One", "Own", ""]
    with pytest.raises(MedclsError, match="pmid"):
        with_titles(documents, save("u.tsv", "title\nOne\n"))


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
@pytest.mark.parametrize(
    ("name", "records", "with_text"),
    [
        ("exports/Cohen2006_NSAIDS.csv", 393, 358),
        ("exports/pubmed22n1115.xml.gz", 30, 26),
        ("nicta_piboso/test_clean.txt", 200, 200),
        ("kuake_qic/KUAKE-QIC_test.json", 1994, 1994),
    ],
)
def test_real_files_come_out_whole(name, records, with_text):
    documents = list(read(SHARED / name))
    assert (len(documents), sum(bool(document.segments) for document in documents)) == (records, with_text)


def test_importing_is_light():
    heavy = "{'paddle', 'openpyxl', 'lxml', 'requests', 'numpy', 'nupunkt'}"
    code = f"import sys, medcls.data; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


texts = st.text("ab 痛,;|\t\n\"'{}#", min_size=1, max_size=20).map(str.strip).filter(bool)


@seeded
@given(st.lists(st.tuples(texts, st.sampled_from(["NA", "01", "a,b"])), min_size=1), st.sampled_from(",;\t"))
def test_any_table_that_csv_writes_is_read_back(save, rows, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([("text", "label"), *rows])
    assert pairs(read_labelled(save("a.csv", written.getvalue()))) == rows


@seeded
@given(st.lists(st.lists(texts.filter(set('\n\t"').isdisjoint), min_size=1), min_size=1), st.booleans())
def test_any_rct_file_is_read_back(save, abstracts, blank_lines):
    blocks = [
        f"###{i}\n" + "\n".join(f"METHODS\t{s}" for s in abstract) for i, abstract in enumerate(abstracts)
    ]
    documents = read_labelled(save("a.txt", ("\n\n" if blank_lines else "\n").join(blocks)))
    assert [list(document.segments) for document in documents] == abstracts


def test_short_texts_beside_labels_that_never_repeat_are_not_guessed_at(tmp_path):
    (tmp_path / "few.csv").write_text("主诉,科室\n头痛,神经内科\n发热,感染门诊\n", encoding="utf-8")
    with pytest.raises(MedclsError, match="cannot tell which column"):
        read_labelled(tmp_path / "few.csv")
