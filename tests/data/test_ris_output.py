from pathlib import Path

import pytest
from openpyxl import Workbook

from medcls.data import Prediction, read, write_predictions

NOTE = "N1  - medcls: label = include; score = 0.9"
SHARED = ["TY  - JOUR", "TI  - Falls", "T2  - Gait", "PY  - 2020", "VL  - 12", "IS  - 3", "SP  - 947"]
SHARED += ["EP  - 955", "AB  - Falls fell.", "KW  - Aged", "KW  - Gait", "DO  - 10.1000/x", NOTE]
EXPORTS = {
    "a.nbib": "PMID- 7\nVI  - 12\nIP  - 3\nDP  - 2020 Jan\nTI  - Falls\nPG  - 947-55\nLID - 10.1000/x [doi]\n"
    "AB  - Falls\n      fell.\nFAU - Doe, J.\nAU  - Doe J\nJT  - Gait\nMH  - Aged\nOT  - Gait\nGR  - rare\n",
    "a.xml": "<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>7</PMID><Article><Journal>"
    "<JournalIssue><Volume>12</Volume><Issue>3</Issue><PubDate><Year>2020</Year><Month>Jan</Month></PubDate>"
    "</JournalIssue><Title>Gait</Title></Journal><ArticleTitle><i>Falls</i></ArticleTitle><Pagination>"
    "<MedlinePgn>947-55</MedlinePgn></Pagination><ELocationID EIdType='doi'>10.1000/x</ELocationID><Abstract>"
    "<AbstractText>Falls fell.</AbstractText></Abstract><AuthorList><Author><LastName>Doe</LastName>"
    "<ForeName>J.</ForeName></Author></AuthorList></Article><CommentsCorrectionsList><CommentsCorrections "
    "RefType='RetractionIn'><RefSource>rare</RefSource></CommentsCorrections></CommentsCorrectionsList>"
    "<MeshHeadingList><MeshHeading><DescriptorName>Aged</DescriptorName></MeshHeading></MeshHeadingList>"
    "<KeywordList><Keyword>Gait</Keyword></KeywordList></MedlineCitation></PubmedArticle></PubmedArticleSet>",
    "endnote.xml": "<xml><records><record><ref-type name='Journal Article'>17</ref-type><contributors>"
    "<authors><author>Doe, J.</author></authors></contributors><titles><title><style>Falls</style></title>"
    "<secondary-title>Gait</secondary-title></titles><pages>947-955</pages><volume>12</volume><number>3"
    "</number><keywords><keyword>Aged</keyword><keyword>Gait</keyword></keywords><dates><year>2020</year>"
    "</dates><abstract>Falls fell.</abstract><label>rare</label><electronic-resource-num>10.1000/x"
    "</electronic-resource-num></record></records></xml>",
    "a.enw": "%0 Journal Article\n%A Doe J\n%T Falls\n%J Gait\n%D 2020\n%V 12\n%N 3\n%P 947-955\n"
    "%K Aged\nGait\n%X Falls fell.\n%R 10.1000/x\n%F rare\n",
    "a.ciw": "PT J\nAU Doe, J.\nTI Falls\nSO Gait\nDE Aged; Gait\nAB Falls fell.\nFU rare\nPY 2020\nVL 12\n"
    "IS 3\nBP 947\nEP 955\nDI 10.1000/x\nER\n",
    "a.bib": "@article{k, author={Doe, J.}, title={{F}alls}, journal={Gait}, year=2020, volume={12},\n"
    "number={3}, pages={947--955}, abstract={Falls fell.}, keywords={Aged, Gait}, doi={10.1000/x}, x={rare}}",
    "scopus.csv": "Authors,Title,Year,Source title,Volume,Issue,Page start,Page end,DOI,Abstract,"
    "Author Keywords,Seen by\nDoe J.,Falls,2020.0,Gait,12,3,947,955,10.1000/x,Falls fell.,Aged; Gait,rare\n",
    "embase.csv": "Title,Author Names,Source,Abstract,keywords,DOI,PMID,Copyright\n"
    'Falls,"Doe J., Roe R.",Gait (2020) 12:3 (947-955).,Falls fell.,"Aged, Gait",10.1000/x,7,rare\n',
}


@pytest.fixture
def as_ris(tmp_path):
    """as_ris(name, text) gives the lines written for that file, whose every text is labelled `include`."""

    def write(name, text=None, abstracts=False):
        if text is not None:
            (tmp_path / name).write_text(text, "utf-8")
        predictions = (
            Prediction(document, ("include",) * len(document.segments), (0.9,) * len(document.segments))
            for document in read(tmp_path / name, abstracts=abstracts, whole_references=True)
        )
        write_predictions(predictions, tmp_path / "out.ris")
        return (tmp_path / "out.ris").read_bytes().decode().split("\r\n")

    return write


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_keeps_its_fields(as_ris, tmp_path, name):
    lines = as_ris(name, EXPORTS[name])
    assert [line for line in lines if line in SHARED] == SHARED
    assert lines.count("AU  - Doe, J.") == 1 and lines[-4:] == [NOTE, "ER  - ", "", ""]
    assert lines[-5].startswith("N1  - ") and lines[-5].endswith(": rare")  # which RIS has no tag for
    before, after = (next(read(tmp_path / file)) for file in (name, "out.ris"))
    assert (after.title, after.segments, after.pmid) == (before.title, before.segments, before.pmid)


def test_ris_stays_as_it_was_but_for_the_note(as_ris):
    own = ["TY  - CHAP", "A1  - Doe J", "T1  - <i>Falls</i>", "KW  - Aged", "Gait", "N2  - One.", "U3  - x"]
    own += ["N1  - my own note"]
    assert as_ris("a.ris", "\n".join([*own, "ER  -\n"])) == [*own, NOTE, "ER  - ", "", ""]


def test_the_command_asks_for_whole_records(cli, tmp_path):
    (source := tmp_path / "a.nbib").write_text(EXPORTS["a.nbib"])
    model = Path(__file__).parents[1] / "saved_models/v3_tfidf"
    for out, extra in ("one.ris", []), ("folder", ["--format", "ris"]):
        assert cli("predict", model, source, "-o", tmp_path / out, *extra)[0] == 0
    written = (tmp_path / "one.ris").read_text("utf-8")
    assert "VL  - 12" in written and written == (tmp_path / "folder/a.nbib.ris").read_text("utf-8")


@pytest.mark.parametrize(
    ("cell", "people"),
    [
        ("Doe J, van Dam RA.", ["Doe, J.", "van Dam, R.A."]),
        ("Doe, Jane and Roe, R.", ["Doe, Jane", "Roe, R."]),
        ("Jane Doe, Rob Roe, Al Poe", ["Jane Doe", "Rob Roe", "Al Poe"]),
        ("van Dam, John A, Jr", ["van Dam, John A, Jr"]),
        ("Centers for Disease Control and Prevention", ["Centers for Disease Control and Prevention"]),
    ],
)
def test_a_cell_of_authors_gives_a_line_each(as_ris, cell, people):
    lines = as_ris("a.csv", f'authors,abstract\n"{cell}",Falls fell.\n')
    assert [line[6:] for line in lines if line.startswith("AU")] == people


def test_a_text_cannot_end_its_record_or_start_a_field(as_ris):
    lines = as_ris("a.csv", 'title,abstract\n"A\nB","Both\nER  - \nTY  - BOOK\u2028ER\nand more"\n')
    assert lines[:4] == ["TY  - JOUR", "TI  - A B", "AB  - Both ER  -  TY  - BOOK ER", "and more"]


def test_a_record_with_no_abstract_is_kept(as_ris):
    lines = as_ris("a.nbib", "PMID- 7\nTI  - Falls\nPT  - Book Chapter\n")
    assert lines[:2] == ["TY  - CHAP", "TI  - Falls"] and "N1  - medcls: no text to label" in lines


def test_sentences_share_one_note(as_ris):
    note = as_ris("a.nbib", "PMID- 7\nAB  - We asked. Falls fell.\n", abstracts=True)[-4]
    answer = "[label = include; score = 0.9]"
    assert note == f"N1  - medcls: {answer} We asked. {answer} Falls fell."


def test_hidden_columns_stay_out(as_ris, tmp_path, caplog):
    book = Workbook()
    for row in ("text", "name"), ("Falls fell.", "Jane Doe"):
        book.active.append(row)
    book.active.column_dimensions["B"].hidden = True
    book.save(tmp_path / "a.xlsx")
    assert as_ris("a.xlsx")[:4] == ["TY  - JOUR", "TI  - Falls fell.", "AB  - Falls fell.", NOTE]
    assert "hidden columns 'name'" in caplog.text
