"""Compares medcls with Transformers on released backbones: token ids, hidden states and MLM logits.

    python tools/compare_backbones.py OTHER_PYTHON TEXTS BACKBONE...

OTHER_PYTHON has torch and transformers, and runs this file too. TEXTS holds one text a line. Every text is
tokenised, and a few go through the encoder.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from medcls.models.backbones import Backbone

ENCODED_TEXTS = 8
WORDS = np.arange(0, 20000, 10)  # the token ids whose logits are compared


def outputs(
    backbone: "Backbone", sequences: Sequence[Sequence[int]], words: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each sequence, medcls's hidden states [tokens, hidden] and MLM logits [tokens, words]."""
    from medcls.compute import choose_ops, paddle
    from medcls.models.encoder import Encoder, Inputs, encode
    from medcls.models.heads import word_head
    from medcls.prompts.packing import Prompt, pack
    from medcls.prompts.verbalizer import Verbalizer

    ops, encoder = choose_ops("cpu", "fp32"), Encoder(backbone.config)
    for name, parameter in encoder.named_parameters():
        parameter.set_value(backbone.weights[name][: parameter.shape[0]])
    head = word_head(backbone, "mlm", Verbalizer(words, np.eye(len(words), dtype=np.float32)), tie=False)
    for ids in sequences:
        slots = np.arange(len(ids))
        with ops.session(), paddle.no_grad():
            hidden = encode(encoder, Inputs.of(pack([Prompt(np.array(ids), slots, slots)]), ops), ops)
            logits = head(hidden)
        yield hidden.numpy(), logits.numpy()


def write_reference(name: str, texts: list[str], folder: Path) -> None:
    import torch
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    sequences = AutoTokenizer.from_pretrained(name)(texts)["input_ids"]
    (folder / "ids.json").write_text(json.dumps(sequences))
    model = AutoModelForMaskedLM.from_pretrained(name).eval()
    for index, ids in enumerate(sequences[:: len(texts) // ENCODED_TEXTS or 1]):
        with torch.no_grad():
            output = model(torch.tensor([ids]), output_hidden_states=True)
        hidden, logits = output.hidden_states[-1][0].numpy(), output.logits[0].numpy()[:, WORDS]
        np.savez(folder / f"{index:04}.npz", ids=ids, hidden=hidden, logits=logits)


def compare(name: str, texts: list[str], folder: Path) -> str:
    from medcls.models.backbones import load_backbone

    backbone = load_backbone(name)
    first, last = backbone.special["cls"], backbone.special["sep"]
    ours = [[first, *encoding.ids, last] for encoding in backbone.tokenizer.encode_batch(texts)]
    same = sum(a == b for a, b in zip(ours, json.loads((folder / "ids.json").read_text()), strict=True))
    references = [np.load(path) for path in sorted(folder.glob("*.npz"))]
    found = outputs(backbone, [reference["ids"] for reference in references], WORDS)
    gaps = [
        (np.abs(hidden - reference["hidden"]).max(), np.abs(logits - reference["logits"]).max())
        for (hidden, logits), reference in zip(found, references, strict=True)
    ]
    hidden_gap, logit_gap = np.max(gaps, axis=0)
    logits = f"{logit_gap:.0e}" if "mlm.bias" in backbone.weights else "no MLM head"
    return f"{name}: same ids for {same} of {len(texts)} texts; hidden {hidden_gap:.0e}; logits {logits}"


def main(other_python: str, file: str, *names: str) -> None:
    texts = Path(file).read_text(encoding="utf-8").splitlines()
    if other_python == "--reference":
        write_reference(names[0], texts, Path(names[1]))
        return
    for name in names:
        with TemporaryDirectory() as folder:
            subprocess.run([other_python, __file__, "--reference", file, name, folder], check=True)
            print(compare(name, texts, Path(folder)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
