"""Damaged copies of a sample of each format give clean documents or a message that names the file."""

import io
import json
import random
from zipfile import ZipFile

import pytest

from medcls.data import Prediction, read, read_labelled, write_predictions
from medcls.data.abstracts import canonical
from medcls.errors import MedclsError

ROUNDS = 150
ABSTRACT = "METHODS: We gave 5 +/- 2 mg (e.g. daily). 结果：好转。"
ARTICLE = (
    f'<Article><Abstract><AbstractText Label="AIM">{ABSTRACT}<i>x</i></AbstractText></Abstract></Article>'
)
SAMPLES = {
    "known.csv": 'Export\n\nid,text,label\n1,"a, ""b""",x\n2,头痛,y\n',
    "own.tsv": "主诉\t科室\n头痛三天\t内\n咳嗽一周\t内\n手指割伤\t外\n",
    "one.csv": "Report\n\n主诉\n头痛三天伴有恶心\n咳嗽一周夜间加重\n",
    "array.json": json.dumps(
        {"data": [{"id": 1, "query": "a", "label": "x"}, {"query": "b", "label": ["y"]}]}
    ),
    "lines.jsonl": '{"sentences": ["A.", {"text": "B.", "label": "y"}], "labels": [["x"], null]}\n' * 2,
    "rct.txt": '###1\nAIM\tWe did.\nRESULTS\t"It, ""too"", fell."\n\n###2\nAIM\tSo did we.\n',
    "plain.txt": f"{ABSTRACT}\nand so on\n\n{ABSTRACT}\n",
    "a.nbib": f"PMID- 1\nTI  - A title\nLID - 10.1000/x [doi]\nAB  - {ABSTRACT}\n      More.\n\n" * 2,
    "a.ris": f"TY  - JOUR\nTI  - Pain\nKW  - a\nb\nAB  - {ABSTRACT}\nMore.\nDB  - PubMed\nAN  - 1\nER  - \n"
    * 2,
    "a.xml": f"<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>1</PMID>{ARTICLE}</MedlineCitation>"
    "</PubmedArticle><DeleteCitation><PMID>2</PMID></DeleteCitation></PubmedArticleSet>",
}
PIECES = [
    *'{}[]",:;|#-\t\n\r\0 1\ufeff\x0b\x85\u2028\xa0',
    *("###", "text", '"text"', "null", "NaN", "1e999", "[]", "{}", '""', "\\ud83e", "sep=", "&amp;", "<b/>"),
    *("\nER  -", "\nTY  - ", "\nPMID- ", "\nUK  - ", "<PMID/>", "<MedlineCitation/>", "<DeleteCitation/>"),
]


def mutated(text, draw):
    for _ in range(draw.randint(1, 4)):
        start, other = draw.randrange(len(text) + 1), draw.randrange(len(text) + 1)
        piece = draw.choice(["", text[other : other + 20], *draw.choices(PIECES, k=3)])
        text = text[:start] + piece + text[start + draw.choice([0, 0, 1, 3, 15]) :]
    return text


def check(path):
    """Whether any way of reading gave documents."""
    documents = []
    for reader in (read, read_labelled, lambda path: read(path, abstracts=True)):
        try:
            documents += list(reader(path))
        except MedclsError as error:
            assert path.name in str(error)
    for text in (text for document in documents for text in document.segments):
        assert text and text == text.strip()
        assert canonical(canonical(text)) == canonical(text)
    labelled = (Prediction(d, ("A",) * len(d.segments), (1.0,) * len(d.segments)) for d in documents)
    write_predictions(labelled, path.with_name("out.csv"))
    return bool(documents)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_text_file(save, name):
    draw = random.Random(0)
    assert check(save(name, SAMPLES[name]))
    for _ in range(ROUNDS):
        check(save(name, mutated(SAMPLES[name], draw)))


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_workbook(tmp_path):
    from openpyxl import Workbook

    book, draw, path = Workbook(), random.Random(0), tmp_path / "a.xlsx"
    for row in [("id", "text", "label"), (7, "fever", 1.5), (8, "cough", True)]:
        book.active.append(row)
    book.save(clean := io.BytesIO())
    parts = {name: ZipFile(clean).read(name).decode() for name in ZipFile(clean).namelist()}
    for _ in range(ROUNDS // 5):
        chosen = draw.choice([name for name in parts if "theme" not in name])
        with ZipFile(path, "w") as archive:
            for name, text in parts.items():
                archive.writestr(name, mutated(text, draw) if name == chosen else text)
        check(path)
