"""Tokenizers that split text as pre-training did, and never read it as a control token.

No token is registered as special, so `[MASK]` and `<mask>` are split like any other text, and a saved copy
behaves the same. None of them truncates, pads or adds tokens of its own. Tokens that were added after
pre-training are not matched either: such words are split into pieces.
"""

import re
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from medcls.errors import MedclsError
from medcls.models.backbones.config import read_json

OPTION_FILES = ("special_tokens_map.json", "tokenizer_config.json")  # the later one wins

# BERT's and RoBERTa's spelling of each control token, for when the options give none.
CONTROLS = {
    "cls": ("[CLS]", "<s>"),
    "sep": ("[SEP]", "</s>"),
    "mask": ("[MASK]", "<mask>"),
    "unk": ("[UNK]", "<unk>"),
}

# What PaddleNLP's tokenizer, unlike Google's, makes a word of its own.
SYMBOLS = r"[\p{S}²º〇µØŋƱ]"


def build_tokenizer(
    vocabulary: Path, *, lower_case: bool | None, ernie: bool
) -> tuple[Tokenizer, dict[str, int]]:
    """The tokenizer and its control tokens' ids, from `vocab.txt`, `tokenizer.json` or `vocab.json`."""
    options: dict[str, Any] = {"do_lower_case": True} if ernie else {}
    for path in map(vocabulary.with_name, OPTION_FILES):
        options |= read_json(path) if path.is_file() else {}
    if lower_case is not None:
        options["do_lower_case"] = lower_case
    if "word_tokenizer_type" in options:
        raise MedclsError(f"{vocabulary.parent} asks for a Japanese word splitter. Choose another backbone.")

    if vocabulary.name == "tokenizer.json":
        saved = read_tokenizer(vocabulary)
        special = _special_ids(saved, options, vocabulary)
        if not _is_berts(saved):
            return _for_plain_text(saved, special.values()), special
        options.setdefault("do_lower_case", saved.normalizer.lowercase)
        return _wordpiece(saved.get_vocab(with_added_tokens=False), options, ernie), special
    try:
        if vocabulary.suffix == ".txt":
            tokenizer = _wordpiece(_read_vocabulary(vocabulary), options, ernie)
        else:
            merges = vocabulary.with_name("merges.txt")
            tokenizer = _byte_level(models.BPE.from_file(str(vocabulary), str(merges)))
    except Exception as error:  # tokenizers raises nothing narrower
        files = vocabulary if vocabulary.suffix == ".txt" else f"{vocabulary} with merges.txt"
        raise MedclsError(f"{files} cannot be read ({error}). Copy or download it again.") from error
    return tokenizer, _special_ids(tokenizer, options, vocabulary)


def read_tokenizer(path: Path) -> Tokenizer:
    """Read the `tokenizer.json` that `Tokenizer.save` wrote."""
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing narrower
        raise MedclsError(f"{path} cannot be read as a tokenizer ({error}). Copy it again.") from error


def _special_ids(tokenizer: Tokenizer, options: dict[str, Any], vocabulary: Path) -> dict[str, int]:
    special = {}
    for role, usual in CONTROLS.items():
        given = options.get(f"{role}_token")
        given = given.get("content") if isinstance(given, dict) else given
        spellings = dict.fromkeys([given, *usual] if isinstance(given, str) else usual)
        ids = [index for index in map(tokenizer.token_to_id, spellings) if index is not None]
        if not ids:
            raise MedclsError(
                f"{vocabulary} lacks {' and '.join(spellings)}. Use the vocabulary that came with the "
                f"weights, or name its {role}_token in tokenizer_config.json."
            )
        special[role] = ids[0]
    return special


def _is_berts(saved: Tokenizer) -> bool:
    """Whether it is just `vocab.txt` in another form, to which the same rules on case and symbols apply."""
    return (
        isinstance(saved.model, models.WordPiece)
        and (saved.model.unk_token, saved.model.continuing_subword_prefix) == ("[UNK]", "##")
        and isinstance(saved.normalizer, normalizers.BertNormalizer)
        and isinstance(saved.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
    )


def _for_plain_text(saved: Tokenizer, control_ids: Iterable[int]) -> Tokenizer:
    """The steps of `saved` from text to pieces, without its added tokens, truncation or padding."""
    tokenizer = Tokenizer(saved.model)
    if isinstance(saved.model, models.BPE):
        tokenizer.model.dropout = None  # or a text would be split differently each time
    if saved.normalizer is not None:
        tokenizer.normalizer = saved.normalizer
    if saved.decoder is not None:
        tokenizer.decoder = saved.decoder
    if isinstance(saved.pre_tokenizer, pre_tokenizers.ByteLevel):
        saved.pre_tokenizer.add_prefix_space = False  # a template says where its spaces are

    # A Unigram vocabulary holds `<s>` as a piece like any other, so a word is cut just before its `>`.
    controls = {saved.id_to_token(index) for index in control_ids}
    controls |= {token.content for token in saved.get_added_tokens_decoder().values() if token.special}
    all_but_last = "|".join(f"{re.escape(c[:-1])}(?={re.escape(c[-1])})" for c in sorted(controls) if c[1:])
    cut = pre_tokenizers.Split(Regex(all_but_last), "merged_with_previous")
    steps = [cut] if saved.pre_tokenizer is None else [saved.pre_tokenizer, cut]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    return tokenizer


def _read_vocabulary(path: Path) -> dict[str, int]:
    # Not splitlines(): the Chinese vocabulary has U+2028, a line separator, among its tokens.
    tokens = path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    ids = {token: index for index, token in enumerate(tokens)}
    # A repeated token takes its last id. Its others get names that no text produces, as ids may have no gaps.
    return ids | {f"[repeated {index}]": index for index, token in enumerate(tokens) if ids[token] != index}


def _wordpiece(ids: dict[str, int], options: dict[str, Any], isolate_symbols: bool) -> Tokenizer:
    # A vocabulary without capitals was made from lower-cased text, whatever its configuration says.
    has_capitals = any(letter in ids for letter in string.ascii_uppercase)
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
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
