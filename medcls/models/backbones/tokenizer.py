"""Tokenizers that split text as pre-training did, and never read it as a control token.

They are built from the bare vocabulary. With no token registered as special, `[MASK]` and `<mask>` are
split at their brackets like any other text, and a saved copy behaves the same.
"""

import string
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from medcls.errors import MedclsError
from medcls.models.backbones.config import read_json

WORDPIECE_CONTROLS = {"cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]", "unk": "[UNK]"}
BPE_CONTROLS = {"cls": "<s>", "sep": "</s>", "mask": "<mask>", "unk": "<unk>"}

# What PaddleNLP's tokenizer, unlike Google's, makes a word of its own.
SYMBOLS = r"[\p{S}²º〇µØŋƱ]"


def build_tokenizer(vocabulary: Path, *, lower_case: bool | None, isolate_symbols: bool) -> Tokenizer:
    """Build from `vocab.txt`, `vocab.json` with `merges.txt`, or a checkpoint's `tokenizer.json`."""
    options_path = vocabulary.with_name("tokenizer_config.json")
    options = read_json(options_path) if options_path.is_file() else {}
    if lower_case is not None:
        options["do_lower_case"] = lower_case
    if "word_tokenizer_type" in options:
        raise MedclsError(f"{options_path} asks for a Japanese word splitter. Choose another backbone.")

    if vocabulary.name == "tokenizer.json":
        saved = read_tokenizer(vocabulary)
        if isinstance(saved.model, models.WordPiece):
            options.setdefault("do_lower_case", getattr(saved.normalizer, "lowercase", None))
            return _wordpiece(saved.get_vocab(with_added_tokens=False), options, isolate_symbols)
        if isinstance(saved.model, models.BPE) and isinstance(saved.pre_tokenizer, pre_tokenizers.ByteLevel):
            return _byte_level(saved.model)
        raise MedclsError(f"{vocabulary} is neither WordPiece nor byte-level BPE. Choose another backbone.")
    try:
        if vocabulary.suffix == ".txt":
            return _wordpiece(_read_vocabulary(vocabulary), options, isolate_symbols)
        return _byte_level(models.BPE.from_file(str(vocabulary), str(vocabulary.with_name("merges.txt"))))
    except Exception as error:  # tokenizers raises nothing narrower
        files = vocabulary if vocabulary.suffix == ".txt" else f"{vocabulary} with merges.txt"
        raise MedclsError(f"{files} cannot be read ({error}). Copy or download it again.") from error


def read_tokenizer(path: Path) -> Tokenizer:
    """Read the `tokenizer.json` that `Tokenizer.save` wrote."""
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing narrower
        raise MedclsError(f"{path} cannot be read as a tokenizer ({error}). Copy it again.") from error


def special_ids(tokenizer: Tokenizer, vocabulary: Path) -> dict[str, int]:
    """The ids of the control tokens, by role."""
    controls = BPE_CONTROLS if isinstance(tokenizer.model, models.BPE) else WORDPIECE_CONTROLS
    for token in controls.values():
        if tokenizer.token_to_id(token) is None:
            raise MedclsError(f"{vocabulary} lacks {token}. Use the vocabulary that came with the weights.")
    return {role: tokenizer.token_to_id(token) for role, token in controls.items()}


def _read_vocabulary(path: Path) -> dict[str, int]:
    # Not splitlines(): the Chinese vocabulary has U+2028, a line separator, among its tokens.
    tokens = path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    ids = {token: index for index, token in enumerate(tokens)}
    # A repeated token takes its last id. Its others get names that no text produces, as ids may have no gaps.
    return ids | {f"[repeated {index}]": index for index, token in enumerate(tokens) if ids[token] != index}


def _wordpiece(ids: dict[str, int], options: dict[str, Any], isolate_symbols: bool) -> Tokenizer:
    # A vocabulary without capitals was made from lower-cased text, whatever its configuration says.
    has_capitals = any(letter in ids for letter in string.ascii_uppercase)
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token=WORDPIECE_CONTROLS["unk"]))
    tokenizer.normalizer = normalizers.BertNormalizer(
        lowercase=not has_capitals or bool(options.get("do_lower_case")),
        strip_accents=options.get("strip_accents"),
        handle_chinese_chars=options.get("tokenize_chinese_chars", True),
    )
    splitters = [pre_tokenizers.BertPreTokenizer()]
    if isolate_symbols:
        splitters.append(pre_tokenizers.Split(Regex(SYMBOLS), "isolated"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splitters)
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def _byte_level(model: models.BPE) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer
