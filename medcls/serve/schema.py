"""What `POST /predict` takes and gives. No message made here quotes the request."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from medcls.data import Document, Prediction
from medcls.data.memory import to_documents
from medcls.errors import MedclsError
from medcls.inference import Manifest
from medcls.serve.limits import Limits
from medcls.targets import Answers, Target


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str | Annotated[list[str], Field(fail_fast=True)] | dict[str, str | None] | None] = Field(
        description="Queries, or abstracts. An abstract is one string, or a list of its sentences. "
        "For a model of several text columns, each text is an object with those names.",
        fail_fast=True,
    )
    titles: list[str | None] | None = Field(None, description="One for each text.", fail_fast=True)
    probabilities: bool = Field(False, description="Whether to add the probability of every label.")
    explain: bool = Field(False, description="Whether to add the words that moved each answer. It is slow.")


class Reason(BaseModel):
    word: str
    label: str
    weight: float = Field(description="How far the label's log odds fall without the word.")
    spans: list[tuple[int, int]] = Field(description="Its starts and stops in `text`, in code points.")


Explanation = Annotated[list[Reason] | None, Field(description="Null if the text is too long to explain.")]


class Scored(BaseModel):
    text: str
    label: str | None = Field(description="Null where there was no text, or it was unreadable.")
    score: float | None = Field(description="The label's probability.")
    note: str | None = Field(
        None, description="`cut` if only part was read; `unreadable` for an unknown script."
    )
    probabilities: dict[str, float] | None = None
    explanation: Explanation = None


class Query(Scored):
    id: str = Field(description="Its position in `texts`, from 1.")
    fields: dict[str, str] | None = Field(None, description="Its text columns, if the model reads several.")


class Tagged(BaseModel):
    """From a model that gives a text any number of labels."""

    id: str = Field(description="Its position in `texts`, from 1.")
    text: str
    fields: dict[str, str] | None = None
    labels: list[str] = Field(description="Those that apply, the likeliest first.")
    scores: dict[str, float] = Field(description="The probability of every label.")
    note: str | None = None
    explanation: Explanation = None


class Sentence(Scored):
    heading: str | None = Field(None, description="The authors' own heading over it.")


class Abstract(BaseModel):
    id: str = Field(description="Its position in `texts`, from 1.")
    title: str | None = None
    sentences: list[Sentence]


class Answer(BaseModel):
    predictions: list[Query | Tagged | Abstract]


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


def documents_of(question: Question, manifest: Manifest, limits: Limits) -> list[Document]:
    texts, titles = question.texts, question.titles
    if len(texts) > limits.texts:
        raise HTTPException(413, f"A request holds at most {limits.texts:,} texts. Send them in several.")
    if question.explain and len(texts) > limits.explained:
        raise HTTPException(413, f"At most {limits.explained:,} texts are explained at once. Send fewer.")
    if titles is not None and len(titles) != len(texts):
        raise HTTPException(422, f"There are {len(texts)} texts and {len(titles)} titles. Give one for each.")
    columns = manifest.text_columns
    for index, text in enumerate(texts):  # here, since a stray name could be the text itself
        if isinstance(text, dict) and not (columns and text.keys() <= set(columns)):
            wanted = f"an object with only {', '.join(columns)}" if columns else "a string"
            raise HTTPException(422, f"texts[{index}]: send {wanted}.")
    try:
        documents = list(to_documents(texts, manifest.abstracts, columns, titles or ()))
    except MedclsError as error:
        raise HTTPException(422, str(error)) from None
    if manifest.abstracts and sum(len(document.segments) for document in documents) > limits.sentences:
        raise HTTPException(413, f"A request holds at most {limits.sentences:,} sentences. Send fewer.")
    return documents


def predictions_of(
    target: Target, documents: list[Document], answers: Answers, every_label: bool
) -> Iterator[Prediction]:
    if every_label and target.exclusive:  # otherwise `scores` has them already
        return target.with_probabilities(documents, answers, target.labels)
    return target.predictions(documents, answers)
