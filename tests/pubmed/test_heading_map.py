import pytest

from medcls.errors import MedclsError
from medcls.pubmed import heading_map
from medcls.pubmed.heading_map import Match, normalise, read_heading_map


def test_exact_then_nearest(heading_file):
    headings = read_heading_map(heading_file)
    assert headings.match("Objectives:") == Match("OBJECTIVES", "OBJECTIVES", "OBJECTIVE", 1.0)
    assert headings.match("Méthodes") == Match("METHODES", "METHODS", "METHODS", 0.875)
    assert headings.match("方法").similarity == headings.match("?").similarity == 0
    assert normalise("Design,  setting & aims") == "DESIGN SETTING AND AIMS"


def test_nlm_file_is_taken_from_the_cache(heading_file, tmp_path, monkeypatch, pubmed):
    monkeypatch.setenv("MEDCLS_HOME", str(tmp_path))
    monkeypatch.setattr(heading_map, "NLM_URL", pubmed.url + "labels.txt")
    with pytest.raises(MedclsError, match="pass it with --heading-map"):
        read_heading_map()
    heading_file.rename(tmp_path / "nlm" / "labels.txt")
    assert len(read_heading_map().roles) == 3


@pytest.mark.parametrize(("text", "message"), [("", "no headings"), ("AIM|OBJECTIVE\n<html>", "line 2")])
def test_other_files_are_refused(heading_file, text, message):
    heading_file.write_text(text)
    with pytest.raises(MedclsError, match=message):
        read_heading_map(heading_file)
