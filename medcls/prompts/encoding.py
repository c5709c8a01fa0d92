"""Fills a template with tokenised documents. Sequences are built on demand, since contexts repeat text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from tokenizers import Tokenizer

from medcls.data import Document
from medcls.data.abstracts import canonical
from medcls.data.folds import segment_owners
from medcls.errors import MedclsError
from medcls.prompts.packing import Prompt, offsets
from medcls.prompts.template import CONTEXTS, Template
from medcls.prompts.windows import share_room, windows

LONGEST_TOKEN = 100  # characters; a longer word is one [UNK], so text past this × max_length is never read


class Prompter:
    """A template in one backbone's tokens."""

    def __init__(
        self, template: Template, tokenizer: Tokenizer, special: dict[str, int], max_length: int
    ) -> None:
        """`special` holds the ids of "cls", "sep" and "slot"."""
        self.template, self.tokenizer, self.max_length = template, tokenizer, max_length
        self.cls, self.sep, slot = (np.array([special[name]], np.int32) for name in ("cls", "sep", "slot"))
        # The tokens of every part but the text fields. A space belongs to the word after it.
        self.fixed = [
            slot if field == "label" else np.array(self._ids([words.rstrip()])[0], np.int32)
            for field, words in template.parts
        ]
        self.overhead = sum(map(len, self.fixed))
        self.room = max_length - 2 - self.overhead
        if self.room < 1:
            raise MedclsError(
                f"The template alone fills max_length={max_length}; raise it, or shorten the template."
            )
        # Byte-level BPE spells a word differently after a space.
        at = [part.field for part in template.parts].index("text")
        in_context = template.joint or any(field in CONTEXTS for field in template.fields)
        self.space = " " if in_context or (at and template.parts[at - 1].words.endswith(" ")) else ""

    def _ids(self, texts: list[str]) -> list[list[int]]:
        return [
            encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        ]

    def tokenise(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """All the tokens end to end, and each text's offset."""
        tokens, limit = [np.empty(0, np.int32)], self.max_length
        lengths: list[int] = []
        remaining = (self.space + text[: LONGEST_TOKEN * limit] if text else "" for text in texts)
        while chunk := list(islice(remaining, 4096)):
            ids = [spelt[:limit] for spelt in self._ids(chunk)]
            tokens.append(np.fromiter(chain.from_iterable(ids), np.int32))
            lengths += map(len, ids)
        return np.concatenate(tokens), offsets(lengths)


class Prompts:
    """The sequences for some documents. Segments are numbered through all the documents, in order."""

    def __init__(self, prompter: Prompter, documents: Sequence[Document]) -> None:
        self.prompter = prompter
        counts = [len(document.segments) for document in documents]
        self.document_starts = offsets(counts)
        self.owner = segment_owners(documents)
        # Each document is stored as its title, then its segments, so that every context is one slice.
        self.tokens, self.bounds = prompter.tokenise(self._texts(documents))
        self.pieces = np.arange(len(self.owner)) + self.owner + 1  # [segments], indices into `bounds`
        lengths = self.bounds[self.pieces + 1] - self.bounds[self.pieces]
        self.cut = lengths > prompter.room  # [segments]
        if prompter.template.joint:
            costs = (np.minimum(lengths, prompter.room) + prompter.overhead).tolist()
            spans = [
                (start + first, start + stop)
                for start, count in zip(self.document_starts.tolist(), counts, strict=False)
                for first, stop in windows(costs[start : start + count], prompter.max_length - 2)
            ]
            self.spans = np.array(spans, np.int64).reshape(-1, 2)
        else:
            self.spans = np.arange(len(self.owner))[:, None] + [0, 1]  # [prompts, 2]: first segment, stop

    def _texts(self, documents: Sequence[Document]) -> Iterator[str]:
        titled = not {"title", "previous", "abstract"}.isdisjoint(self.prompter.template.fields)
        for document in documents:
            texts = (document.title if titled else "", *document.segments)
            yield from map(canonical, texts) if document.is_abstract else texts

    @property
    def unknown_share(self) -> float:
        """How much of the text lies outside the vocabulary."""
        unknown = self.prompter.tokenizer.token_to_id("[UNK]")  # byte-level BPE has none
        return 0.0 if unknown is None else np.count_nonzero(self.tokens == unknown) / max(1, len(self.tokens))

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: int) -> Prompt:
        return self.build(np.arange(*self.spans[index]))

    def build(self, segments: np.ndarray) -> Prompt:
        """The template filled once for each of these segments, between [CLS] and [SEP]."""
        prompter = self.prompter
        runs, slots, length = [prompter.cls], [], 1
        for segment in segments:
            values = self._fields(segment)
            for part, fixed in zip(prompter.template.parts, prompter.fixed, strict=True):
                if part.field == "label":
                    slots.append(length)
                runs.append(values.get(part.field, fixed))
                length += len(runs[-1])
        return Prompt(np.concatenate([*runs, prompter.sep]), np.array(slots or [0]), segments)

    def _fields(self, segment: int) -> dict[str | None, np.ndarray]:
        """The text, and as much of each context as fits, cut at the end farthest from the text."""
        piece, room = self.pieces[segment], self.prompter.room
        start, stop = self.bounds[piece : piece + 2]
        values: dict[str | None, np.ndarray] = {"text": self.tokens[start : min(stop, start + room)]}
        contexts = [field for field in self.prompter.template.fields if field in CONTEXTS]
        if not contexts:
            return values
        owner = self.owner[segment]
        title_piece, end_piece = self.document_starts[owner : owner + 2] + np.array([owner, owner + 1])
        title, first, end = self.bounds[[title_piece, title_piece + 1, end_piece]]
        spans = {
            "title": (title, first),
            "previous": (self.bounds[piece - 1], start),
            "before": (first, start),
            "after": (stop, end),
            "abstract": (title, end),
        }
        wanted = [spans[field][1] - spans[field][0] for field in contexts]
        for field, size in zip(contexts, share_room(wanted, room - len(values["text"])), strict=True):
            low, high = spans[field]
            nearest = max(low, min((start + stop - size) // 2, high - size))
            values[field] = self.tokens[nearest : nearest + size]
        return values
