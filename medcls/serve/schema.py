"""What `POST /predict` takes and gives. No message made here quotes the request."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from medcls.data import Document
from medcls.data.memory import to_documents
from medcls.data.writing import as_record
from medcls.errors import MedclsError
from medcls.serve.limits import Limits
from medcls.targets import Answers, Target


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str | Annotated[list[str], Field(fail_fast=True)] | None] = Field(
        description="Queries, or abstracts. An abstract is one string, or a list of its sentences.",
        fail_fast=True,
    )
    titles: list[str | None] | None = Field(None, description="One for each text.", fail_fast=True)
    probabilities: bool = Field(False, description="Whether to add the probability of every label.")


class Scored(BaseModel):
    text: str
    label: str | None = Field(description="Null where there was no text.")
    score: float | None = Field(description="The label's probability.")
    probabilities: dict[str, float] | None = None


class Query(Scored):
    id: str = Field(description="Its position in `texts`, from 1.")


class Sentence(Scored):
    heading: str | None = Field(None, description="The authors' own heading over it.")


class Abstract(BaseModel):
    id: str = Field(description="Its position in `texts`, from 1.")
    title: str | None = None
    sentences: list[Sentence]


class Answer(BaseModel):
    predictions: list[Query | Abstract]


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and the remedy.")


def parse(body: bytes) -> Question:
    try:
        return Question.model_validate_json(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        cause = "The body is not UTF-8"
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "extra_forbidden":  # its name could be the text itself
            cause = f"The only fields are {', '.join(Question.model_fields)}"
        else:
            field, *inner = first["loc"] or ("body",)
            cause = f"{field}{''.join(f'[{at}]' for at in inner if isinstance(at, int))}: {first['msg']}"
    raise HTTPException(422, f'{cause}. Send JSON such as {{"texts": ["..."]}}.')


def documents_of(question: Question, abstracts: bool, limits: Limits) -> list[Document]:
    texts, titles = question.texts, question.titles
    if len(texts) > limits.texts:
        raise HTTPException(413, f"A request holds at most {limits.texts:,} texts. Send them in several.")
    if titles is not None and len(titles) != len(texts):
        raise HTTPException(422, f"There are {len(texts)} texts and {len(titles)} titles. Give one for each.")
    try:
        documents = list(to_documents(texts, abstracts))
    except MedclsError as error:
        raise HTTPException(422, str(error)) from None
    if abstracts and sum(len(document.segments) for document in documents) > limits.sentences:
        raise HTTPException(413, f"A request holds at most {limits.sentences:,} sentences. Send fewer.")
    if titles is None:
        return documents
    return [replace(d, title=(title or "").strip()) for d, title in zip(documents, titles, strict=True)]


def records_of(
    target: Target, documents: list[Document], answers: Answers, every_label: bool
) -> list[dict[str, Any]]:
    """The records that `medcls predict` writes."""
    records = [as_record(prediction) for prediction in target.predictions(documents, answers)]
    if every_label:
        scored = (part for record in records for part in record.get("sentences", [record]))
        labelled = (part for part in scored if part["label"] is not None)
        for part, row in zip(labelled, answers.probabilities.round(6).tolist(), strict=True):
            part["probabilities"] = dict(zip(target.labels, row, strict=True))
    return records
