"""Data and backbones of the right size, to plan a run with when the real ones are not yet downloaded."""

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from medcls.data import Document
from medcls.data.datasets import Extent
from medcls.models.backbones import Backbone
from medcls.models.backbones.config import Architecture
from medcls.recipe import DataSettings
from medcls.training.plan import Splits

MOST_DOCUMENTS = 3000  # a larger set is planned in the same way


def stand_in_splits(extent: Extent, settings: DataSettings) -> tuple[Splits, float]:
    """Also how many real documents each stands for."""
    count = extent.train * (settings.fraction or 1)
    if settings.shots:
        count = min(count, settings.shots * extent.labels)
    scale = max(1, count / MOST_DOCUMENTS)
    text = ("字" if extent.is_chinese else "word ") * extent.tokens

    def documents(split: str, real: float) -> list[Document]:
        sentences = extent.sentences or 1
        return [
            Document(
                str(number),
                (f"{text}{split}{number}",) * sentences,
                (str(number % extent.labels),) * sentences,
                is_abstract=bool(extent.sentences),
            )
            for number in range(round(real / scale))
        ]

    train, dev = documents("a", max(count, extent.labels)), documents("b", extent.dev)
    unlabelled = documents("c", min(extent.train, MOST_DOCUMENTS * scale)) if settings.unlabelled else []
    return Splits(train, dev, (), unlabelled, documents("d", extent.test), "test"), scale


def stand_in_backbone(name: str, settings: Architecture) -> Backbone:
    """It has no weights, and takes each word, mark or Chinese character for one token."""
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizers.BertNormalizer(),
        pre_tokenizers.BertPreTokenizer(),
    )
    special = dict.fromkeys(("cls", "sep", "mask", "unk"), 0)
    return Backbone(name, settings.family, settings.encoder(), tokenizer, special, {})
