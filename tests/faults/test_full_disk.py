import pytest

from tests.faults.attempts import Fault, attempt, full_disk


def fill(job, function, call=1):
    """The message with which `job` fails when the disk fills up at this call."""
    code, messages = attempt(job.command, Fault(full_disk, function, call))
    assert code == 2 and messages[-1].startswith("error: "), messages
    assert not list(job.out.rglob(".partial-*"))
    return messages[-1]


def test_a_checkpoint_that_does_not_fit_leaves_the_one_before(run):
    message = fill(run, "_backward", 7)
    assert "step-7.zip" in message and "make room" in message
    assert "Resuming after step 6." in run.resume()


def test_a_model_that_does_not_fit_leaves_its_checkpoint(run):
    message = fill(run, "save_weights")
    assert str(run.out / "model") in message and "make room" in message
    assert "Resuming after step 11." in run.resume()


def test_a_report_that_does_not_fit_leaves_the_model(run):
    message = fill(run, "write_page")
    assert "report.html" in message and "make room" in message
    assert "Training" not in run.resume()


def test_a_studys_report_that_does_not_fit_leaves_its_runs(study):
    assert "make room" in fill(study, "write_study_report")
    assert "Training" not in study.resume()


@pytest.mark.parametrize(("function", "call", "requests_left"), [("add", 4, 5), ("write_corpus", 1, 0)])
def test_a_corpus_keeps_what_it_has_fetched(corpus, pubmed, function, call, requests_left):
    message = fill(corpus, function, call)
    assert "make room" in message and "delete" not in message.lower()
    pubmed.requests.clear()
    corpus.resume()
    assert len(pubmed.requests) == requests_left


@pytest.mark.parametrize(("function", "call"), [("add", 3), ("journal", 2), ("publish", 1)])
def test_labelling_names_its_output_and_keeps_its_answers(labelling, function, call):
    message = fill(labelling, function, call)
    assert message.startswith(f"error: Could not write {labelling.command[-1]}: ") and "make room" in message
    messages = labelling.resume()
    assert "before this command" in messages or "already in" in messages
