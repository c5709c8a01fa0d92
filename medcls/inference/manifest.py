"""Everything about a saved model but its weights and its vocabulary."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat
from tokenizers import Tokenizer

from medcls.errors import MedclsError
from medcls.prompts.encoding import Prompter
from medcls.prompts.template import Template
from medcls.targets import Target, make_target
from medcls.targets.chain import Transitions

FORMAT_VERSION = 1
EXPORT_VERSION = 2  # so that a medcls from before exports asks to be upgraded
FILE_NAME = "manifest.json"


class PromptSpec(BaseModel):
    template: str
    max_length: int
    special: dict[str, int]  # the ids of "cls", "sep" and "slot"

    def prompter(self, tokenizer: Tokenizer) -> Prompter:
        return Prompter(
            Template.parse(self.template, needs_slot=False), tokenizer, self.special, self.max_length
        )


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    kind: str  # its family
    labels: list[str]
    classes: list[bool | int | float | str] | None = None  # what `fit` was given, where that was not text
    abstracts: bool  # whether it labels the sentences of abstracts, or whole texts
    network: dict[str, Any] = {}  # the sizes that rebuild the network
    prompt: PromptSpec | None = None
    temperature: PositiveFloat = 1.0
    transitions: Transitions | None = None
    recipe: dict[str, Any] = {}  # how it was trained, without the data's paths
    columns: dict[str, str] = {}  # the training file's "text_column" and "label_column"
    train_seconds: float = 0.0
    export: Literal["onnx", "onnx-int8", "paddle"] | None = None

    @classmethod
    def of(cls, kind: str, target: Target, **fields: Any) -> "Manifest":
        return cls(kind=kind, labels=target.labels, abstracts=target.abstracts, **fields)

    @property
    def target(self) -> Target:
        return make_target(self.labels, abstracts=self.abstracts)

    def write(self, folder: Path) -> None:
        (folder / FILE_NAME).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / FILE_NAME
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields["format_version"]) <= EXPORT_VERSION:
                return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise MedclsError(
                f"{path} is damaged, or is not a medcls manifest. Copy the model again."
            ) from None
        raise MedclsError(
            f"{folder} has format version {version}, newer than this medcls reads. Upgrade medcls."
        )
