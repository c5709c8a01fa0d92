"""Fills a template with tokenised documents. Sequences are built on demand, since contexts repeat text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Literal

import numpy as np
from tokenizers import Tokenizer

from medcls.data import Document
from medcls.data.abstracts import canonical
from medcls.data.abstracts.sentences import split_sentences
from medcls.data.folds import segment_owners
from medcls.errors import MedclsError
from medcls.prompts.packing import Prompt, offsets, ranges
from medcls.prompts.template import CONTEXTS, Template
from medcls.prompts.verbalizer import spell
from medcls.prompts.windows import sentence_windows, share_room, text_windows

LONGEST_TOKEN = 100  # characters; a longer word is one [UNK], so a text that is cut needs no more than this
SHORT_COLUMN = 200  # characters
NEW_LINE = re.compile(r"\n(?![^\S\n]*[a-z])")  # in notes it ends a sentence, unless the text was only wrapped
# With "sentences", each sentence is a window. Models of format versions 1 and 2 use "cut-context", which
# cuts even the title before any of the text.
LongTexts = Literal["windows", "sentences", "cut", "cut-context"]


class Prompter:
    """A template in one backbone's tokens."""

    def __init__(
        self,
        template: Template,
        tokenizer: Tokenizer,
        special: dict[str, int],
        max_length: int,
        long_texts: LongTexts = "cut",
        second_segment: int = 0,
        compares: bool = False,
        usual_windows: int = 1,
    ) -> None:
        """`special` holds the ids of "cls", "sep" and "slot". From the second text column on,
        `second_segment` is added to each position, which tells the encoder a token's segment type.
        With `compares`, the two columns are a pair of texts."""
        self.template, self.tokenizer, self.max_length = template, tokenizer, max_length
        self.long_texts, self.second_segment, self.compares = long_texts, second_segment, compares
        self.usual_windows = usual_windows  # see `pool_windows`
        self.reads_whole = long_texts in ("windows", "sentences")
        self.cls, self.sep, slot = (np.array([special[name]], np.int32) for name in ("cls", "sep", "slot"))
        # The tokens of every part but the text fields. A space belongs to the word after it.
        self.fixed = [
            {"label": slot, "separator": self.sep}.get(part.field or "", self._ids(part.words.rstrip()))
            for part in template.parts
        ]
        self.overhead = sum(map(len, self.fixed))
        self.room = max_length - 2 - self.overhead
        self.text_parts = [part for part in template.parts if part.field in ("text", *CONTEXTS)]
        if self.room < (len(self.text_parts) if self.reads_whole else 1):
            raise MedclsError(
                f"The template alone fills max_length={max_length}; raise it, or shorten the template."
            )
        # Byte-level BPE spells a word differently after a space.
        at = [part.field for part in template.parts].index("text")
        in_context = template.joint or len(self.text_parts) > 1
        self.space = " " if in_context or (at and template.parts[at - 1].words.endswith(" ")) else ""

    def _ids(self, text: str) -> np.ndarray:
        return np.array(spell(self.tokenizer, text), np.int32)

    def tokenise(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """All the tokens end to end, and each text's offset."""
        limit = None if self.reads_whole else self.max_length
        tokens = [np.empty(0, np.int32)]
        lengths: list[int] = []
        remaining = (self.space + text[: limit and LONGEST_TOKEN * limit] if text else "" for text in texts)
        while chunk := list(islice(remaining, 4096)):
            ids = [
                one.ids[:limit] for one in self.tokenizer.encode_batch_fast(chunk, add_special_tokens=False)
            ]
            tokens.append(np.fromiter(chain.from_iterable(ids), np.int32))
            lengths += map(len, ids)
        return np.concatenate(tokens), offsets(lengths)


class Prompts:
    """The sequences for some documents. Segments are numbered through all the documents, in order.

    A joint template puts several segments in a sequence. A long text takes several sequences, its windows.
    """

    def __init__(self, prompter: Prompter, documents: Sequence[Document]) -> None:
        self.prompter, self.owner = prompter, segment_owners(documents)
        self.document_starts = offsets([len(document.segments) for document in documents])
        # A unit fills the template once. It is a segment, or a sentence of a text that is read by sentence.
        first_units = np.arange(len(self.owner) + 1)
        if prompter.long_texts == "sentences":
            texts = [_by_sentence(document) for document in documents if document.segments]
            documents, first_units = list(chain.from_iterable(texts)), offsets(list(map(len, texts)))
        self._first_units = first_units
        self.tokens, bounds = prompter.tokenise(self._texts(documents))
        self.sources = self._sources(bounds, documents)
        self.wanted = self.sources[..., 1] - self.sources[..., 0]  # [units, text parts]
        too_long, counts = self.wanted.sum(1) > prompter.room, np.ones(len(self.wanted), np.int64)
        self.cut = np.zeros(len(self.owner), bool) if prompter.reads_whole else too_long  # [segments]
        for unit in np.flatnonzero(too_long & prompter.reads_whole):
            counts[unit] = text_windows(self.wanted[unit].tolist(), prompter.room).total
        self._units, self._unit_starts = np.repeat(np.arange(len(counts)), counts), offsets(counts)
        self.window_starts = self._unit_starts[first_units]  # [segments + 1]: first sequences, unless joint
        if prompter.template.joint:
            costs = (np.minimum(self.wanted[:, 0], prompter.room) + prompter.overhead).tolist()
            spans = [
                (start + first, start + stop)
                for start, end in zip(self.document_starts.tolist(), self.document_starts[1:], strict=False)
                for first, stop in sentence_windows(costs[start:end], prompter.max_length - 2)
            ]
            self.spans = np.array(spans, np.int64).reshape(-1, 2)
        else:  # [sequences, 2]: first segment, stop
            self.spans = np.repeat(np.arange(len(self.owner)), np.diff(self.window_starts))[:, None] + [0, 1]

    def _texts(self, documents: Sequence[Document]) -> Iterator[str]:
        """A document is stored as its title, then its segments or columns, so every context is one slice."""
        template = self.prompter.template
        titled = not {"title", "previous", "abstract"}.isdisjoint(template.fields)
        for document in documents:
            texts = (document.title if titled else "", *document.segments)
            if template.columns and document.segments:  # a label's phrase has no columns, and fills the last
                texts = ("",) * template.columns + (tuple(document.fields.values()) or document.segments)
                texts = texts[-1 - template.columns :]
            yield from map(canonical, texts) if document.is_abstract else texts

    def _sources(self, bounds: np.ndarray, documents: Sequence[Document]) -> np.ndarray:
        """[units, text parts, 2]: where in `tokens` each part of the template starts and stops."""
        width, owner = self.prompter.template.columns or 1, segment_owners(documents)
        starts = offsets([len(document.segments) for document in documents])
        own = np.arange(len(owner)) * width + owner + 1
        title, end = (starts[owner + step] * width + owner + step for step in (0, 1))
        contexts = {
            "title": (title, title + 1),
            "previous": (own - 1, own),
            "before": (title + 1, own),
            "after": (own + 1, end),
            "abstract": (title, end),
        }
        pieces = [
            contexts.get(part.field or "", (own + part.column, own + part.column + 1))
            for part in self.prompter.text_parts
        ]
        return bounds[np.array(pieces).transpose(2, 0, 1)]

    def own_tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """Every segment's tokens, without their context, and the segment that each belongs to."""
        own = self.sources[:, [part.field == "text" for part in self.prompter.text_parts]]
        starts, sizes = own[..., 0].ravel(), np.diff(own).ravel()
        segments = np.repeat(np.arange(len(self.owner)), np.diff(self._first_units) * own.shape[1])
        return self.tokens[ranges(starts, sizes)], np.repeat(segments, sizes)

    @property
    def unknown_share(self) -> float:
        """How much of the text lies outside the vocabulary."""
        unknown = [
            id for name in ("[UNK]", "<unk>") if (id := self.prompter.tokenizer.token_to_id(name)) is not None
        ]
        return np.isin(self.tokens, unknown).sum() / max(1, len(self.tokens))

    def __len__(self) -> int:
        return len(self.spans)

    def __iter__(self) -> Iterator[Prompt]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Prompt:
        segments = np.arange(*self.spans[index])
        if self.prompter.template.joint:
            return self.build(segments)
        unit = self._units[index]
        return self.build(np.array([unit]), index - self._unit_starts[unit])._replace(segments=segments)

    def build(self, segments: np.ndarray, window: int = 0) -> Prompt:
        """The template filled once for each of these segments, between [CLS] and [SEP]."""
        prompter = self.prompter
        runs, slots, own, length, second = [prompter.cls], [], [], 1, 0
        for segment in segments:
            texts = iter(self._slices(segment, window))
            for part, fixed in zip(prompter.template.parts, prompter.fixed, strict=True):
                if part.field == "label":
                    slots.append(length)
                elif part.field == "separator":
                    second = second or length + 1
                runs.append(self.tokens[slice(*next(texts))] if part in prompter.text_parts else fixed)
                if part.field == "text":  # with the next token, so that it is never empty
                    own.append((length, length + len(runs[-1]) + 1))
                length += len(runs[-1])
        positions = None
        if second and prompter.second_segment:
            positions = np.arange(length + 1)
            positions[second:] += prompter.second_segment
        tokens = np.concatenate([*runs, prompter.sep])
        return Prompt(tokens, np.array(slots or [0]), segments, positions, own, prompter.compares)

    def _slices(self, unit: int, window: int) -> list[Sequence[int]]:
        """The part of each field that this sequence holds."""
        prompter, sources = self.prompter, self.sources[unit].tolist()
        wanted = [high - low for low, high in sources]
        if sum(wanted) <= prompter.room:
            return sources
        if prompter.reads_whole:
            parts = text_windows(wanted, prompter.room).at(window)
            return [(low + start, low + stop) for (low, _), (start, stop) in zip(sources, parts, strict=True)]

        # The sentences around a text go first, from the end farthest from it. Then the longest field's end.
        fields = [part.field for part in prompter.text_parts]
        text = fields.index("text")
        own = ("text",) if prompter.long_texts == "cut-context" else ("text", "title")
        sizes = share_room(
            wanted, prompter.room, last=[at for at, field in enumerate(fields) if field not in own]
        )
        slices: list[Sequence[int]] = []
        for part, (low, high), size in zip(prompter.text_parts, sources, sizes, strict=True):
            nearest = max(low, min((sum(sources[text]) - size) // 2, high - size))
            start = low if part.field in own else nearest
            slices.append((start, start + size))
        return slices


def _by_sentence(document: Document) -> list[Document]:
    """A document for each sentence of each long column, with the short columns whole."""
    fields = document.fields or {"": document.segments[0]}
    longest = max(map(len, fields.values()))
    short = {name: text if len(text) < min(SHORT_COLUMN, longest) else "" for name, text in fields.items()}
    return [
        replace(document, segments=(sentence,), fields={**short, name: sentence} if document.fields else {})
        for name, text in fields.items()
        if text and not short[name]
        for sentence in split_sentences(NEW_LINE.sub("\n\n", text)) or [text]
    ]
