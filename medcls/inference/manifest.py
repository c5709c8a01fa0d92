"""Everything about a saved model but its weights and its vocabulary."""

import json
import zlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat
from tokenizers import Tokenizer

from medcls.errors import MedclsError
from medcls.prompts.encoding import LongTexts, Prompter
from medcls.prompts.template import Template
from medcls.targets import Target, make_target
from medcls.targets.chain import Transitions

FORMAT_VERSION = 3
FILE_NAME, OWN_CHECKSUM = "manifest.json", "own_checksum"
# These two lie beside a model without being part of it, so they may be edited.
CARD_FILE, REQUIREMENTS_FILE = "model_card.md", "requirements.txt"


class PromptSpec(BaseModel):
    template: str
    max_length: int
    special: dict[str, int]  # the ids of "cls", "sep" and "slot"
    long_texts: LongTexts = "cut-context"
    columns: list[str] = []  # the text columns, if there are several
    second_segment: int = 0  # see `Prompter` for these three
    compares: bool = False
    usual_windows: int = 1

    def prompter(self, tokenizer: Tokenizer) -> Prompter:
        template = Template.parse(self.template, needs_slot=False, columns=self.columns)
        return Prompter(
            template,
            tokenizer,
            self.special,
            self.max_length,
            self.long_texts,
            self.second_segment,
            self.compares,
            self.usual_windows,
        )


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    kind: str  # its family
    labels: list[str]
    classes: list[bool | int | float | str] | None = None  # what `fit` was given, where that was not text
    indicator: list[str] = []  # the label of each column, if `fit` was given a matrix of 0 and 1
    abstracts: bool  # whether it labels the sentences of abstracts, or whole texts
    several_labels: bool = False
    network: dict[str, Any] = {}  # the sizes that rebuild the network
    prompt: PromptSpec | None = None
    blend: tuple[float, float] | None = None  # what the prompt's scores and the probe's are multiplied by
    temperature: PositiveFloat = 1.0  # this and the next two are the `Calibration`
    offsets: list[float] | None = None
    threshold: float = 0.5
    transitions: Transitions | None = None
    recipe: dict[str, Any] = {}  # how it was trained, without the data's paths
    columns: dict[str, Any] = {}  # how the training file was read: `ReadOptions.familiar`
    scripts: list[str] = []  # the writing systems that it can read; empty where that is not known
    trained_on: tuple[int, int] | None = None  # how many documents, with labels and without
    train_seconds: float = 0.0
    export: Literal["onnx", "onnx-int8", "paddle"] | None = None
    checksums: dict[str, int] = {}  # the CRC-32 of each other file, by name

    @classmethod
    def of(cls, kind: str, target: Target, **fields: Any) -> "Manifest":
        return cls(
            kind=kind,
            labels=target.labels,
            abstracts=target.abstracts,
            several_labels=not target.exclusive,
            **fields,
        )

    @property
    def target(self) -> Target:
        return make_target(self.labels, abstracts=self.abstracts, several_labels=self.several_labels)

    @property
    def has_probe(self) -> bool:
        return "frozen" in self.network

    @property
    def has_head(self) -> bool:
        return "transform" in self.network

    @property
    def text_columns(self) -> list[str]:
        """Their names, if the model reads several."""
        names = self.columns.get("text_column")
        return names if isinstance(names, list) else []

    def write(self, folder: Path) -> None:
        """Call it last: it vouches for the files that are there."""
        checksums = {path.name: _crc(path) for path in sorted(folder.iterdir()) if path.name != FILE_NAME}
        sealed = self.model_copy(update={"format_version": FORMAT_VERSION, "checksums": checksums})
        fields = json.loads(sealed.model_dump_json())
        text = json.dumps(fields | {OWN_CHECKSUM: _own_crc(fields)}, ensure_ascii=False, indent=1)
        (folder / FILE_NAME).write_text(text, encoding="utf-8")

    def verify(self, folder: Path) -> None:
        present = {path.name for path in folder.iterdir() if path.is_file()}
        for name, expected in self.checksums.items():
            if name not in present or _crc(folder / name) != expected:
                cause = "its checksum has changed" if name in present else "it is missing"
                raise MedclsError(f"{folder / name} is damaged: {cause}. Copy the model again.")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / FILE_NAME
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields["format_version"]) <= FORMAT_VERSION:
                if version >= 3 and fields.pop(OWN_CHECKSUM) != _own_crc(fields):
                    raise ValueError("changed")
                return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise MedclsError(
                f"{path} is damaged, or is not a medcls manifest. Copy the model again."
            ) from None
        raise MedclsError(
            f"{folder} has format version {version}, newer than this medcls reads. Upgrade medcls."
        )


def _own_crc(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields, sort_keys=True).encode())


def _crc(path: Path) -> int:
    """It finds damage as surely as SHA-256 would, and a model opens sooner."""
    value = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            value = zlib.crc32(block, value)
    return value
