"""Named data sets: where their files are, on disk or at a pinned address."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from medcls.data.archives import unpack
from medcls.download import fetch, size_at
from medcls.errors import MedclsError
from medcls.files import cache_dir


@dataclass(frozen=True)
class DataFiles:
    """The files of one data set."""

    train: Path | None  # None for a model of only its labels' names
    dev: Path | None = None
    test: Path | None = None
    submission: Path | None = None  # CBLUE's unlabelled test file
    titles: Path | None = None


@dataclass(frozen=True)
class Download:
    """One pinned file; for an archive, with the names of the files wanted from it."""

    url: str
    md5: str | None = None
    git_blob: str | None = None
    members: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return PurePosixPath(self.url).name


class Extent(NamedTuple):
    """A set's size, known before it is downloaded."""

    train: int  # documents
    dev: int
    test: int
    labels: int
    tokens: int  # in an average text or sentence
    sentences: int = 0  # in an average abstract; 0 for whole texts
    is_chinese: bool = False


@dataclass(frozen=True)
class Dataset:
    downloads: tuple[Download, ...]
    cblue_task: str | None = None
    extent: Extent | None = None
    shipped: DataFiles | None = None  # a sample inside the package


def _cblue(task: str, md5: str, extent: Extent) -> Dataset:
    members = tuple(f"{task}_{split}.json" for split in ("train", "dev", "test"))
    url = f"https://paddlenlp.bj.bcebos.com/datasets/cblue/{task}.zip"
    return Dataset((Download(url, md5=md5, members=members),), task, extent)


def _github(folder: str, blobs: Mapping[str, str], extent: Extent) -> Dataset:
    base = f"https://raw.githubusercontent.com/{folder}"
    return Dataset(
        tuple(
            Download(f"{base}/{file}", git_blob=blob, members=("train.txt",) if file == "train.7z" else ())
            for file, blob in blobs.items()
        ),
        extent=extent,
    )


def _sample(train: str, test: str) -> Dataset:
    folder = Path(str(resources.files("medcls.samples")))
    return Dataset((), shipped=DataFiles(folder / train, test=folder / test))


_RCT = "Franck-Dernoncourt/pubmed-rct/17ed2cb0590decfca0266add0c76f254f67232b4"
DATASETS: dict[str, Dataset] = {
    "kuake_qic": _cblue(
        "KUAKE-QIC", "7661e3a6b5daf4ee025ba407669788d8", Extent(6931, 0, 1955, 11, 14, is_chinese=True)
    ),
    "chip_ctc": _cblue(
        "CHIP-CTC", "43d804211d46f9374c18ab13d6984f29", Extent(22_962, 0, 7682, 44, 24, is_chinese=True)
    ),
    "pubmed_20k_rct": _github(
        f"{_RCT}/PubMed_20k_RCT",
        {
            "train.txt": "8f547ea68f9842212d048cf65b2406ccd7b15aec",
            "dev.txt": "30b4dabf34ef8a47d19363e86f5cb1308222c43d",
            "test.txt": "2ac90c4152acdee850f4399def042831fe8c451f",
        },
        Extent(15_000, 2500, 2500, 5, 30, 12),
    ),
    "pubmed_200k_rct": _github(
        f"{_RCT}/PubMed_200k_RCT",
        {
            "train.7z": "097cc3dd77e49303f02746d599cc6f156023046d",
            "dev.txt": "492c421287124ba4b51e245875a9a390cfee52ee",
            "test.txt": "c21cdd84408f7ed9a7a04c034e67e14755ed96a2",
        },
        Extent(190_654, 2500, 2500, 5, 30, 12),
    ),
    "sample_queries": _sample("queries_train.csv", "queries_test.csv"),
    "sample_abstracts": _sample("abstracts_train.txt", "abstracts_test.txt"),
    "pubmed_20k_os": Dataset(()),  # never published
    "nicta_piboso": _github(
        "jind11/HSLN-Joint-Sentence-Classification/08f1442d582206ae537d30196c19cfa225f53e89/data/nicta_piboso",
        {
            "train_clean.txt": "c3e2a295f4be7b72606eaceb1413dbca25da3749",
            "dev_clean.txt": "446d695ecbb588cab2bd3021f177cfe83a9ab7d4",
            "test_clean.txt": "8b5de0988ff7a527a16950175f1733d11aa3549d",
        },
        Extent(720, 80, 200, 6, 26, 10),
    ),
    "biorc800": _github(
        "ScienceNLP-Lab/LLM-SSC/45cd4933c5bb31f5597ee73a03c4339102a48abe/data_llm/biorc800",
        {
            "train.jsonl": "16c4cce30b526fe3d5e92a650bb74022764d8bf2",
            "dev.jsonl": "0d9110961b3ddb77ddff78f3a0b6ba9aae3797a8",
            "test.jsonl": "f39b3b90955318f9819f6b259fffe7a5f051dbd3",
        },
        Extent(480, 160, 160, 6, 30, 10),
    ),
}
ENDINGS = (".txt", "_clean.txt", ".jsonl", ".txt.gz", ".jsonl.gz")


def locate(name: str | None, folder: Path | None) -> DataFiles:
    """The files in `folder` when it is given; otherwise those of the set `name`, downloaded once."""
    dataset = None if name is None else _named(name)
    if folder is None:
        if name is None or dataset is None:
            raise MedclsError("No data was given. Set data.train to a file, or data.dir to a folder.")
        if dataset.shipped:
            return dataset.shipped
        folder = _download(name)
    if not folder.is_dir():
        raise MedclsError(f"data.dir: {folder} is not a folder. For a single file, use data.train.")
    return _splits(folder, dataset.cblue_task if dataset else _only_cblue_task(folder))


def download_size(name: str) -> int | None:
    """The bytes that `locate` would download, as their host says; None if the set is on disk already."""
    sizes = [size_at(item.url, _remedy(name)) for item in _named(name).downloads if _is_wanted(name, item)]
    return sum(sizes) if sizes else None


def _named(name: str) -> Dataset:
    if name not in DATASETS:
        raise MedclsError(f"There is no data set named {name!r}. Choose from {', '.join(DATASETS)}.")
    return DATASETS[name]


def _only_cblue_task(folder: Path) -> str | None:
    found = list(folder.glob("*_train.json"))
    return found[0].name.removesuffix("_train.json") if len(found) == 1 else None


def _splits(folder: Path, task: str | None) -> DataFiles:
    def first(*names: str) -> Path | None:
        return next((folder / name for name in names if (folder / name).is_file()), None)

    splits = ("train", "dev", "test")
    if task:  # CBLUE keeps its test labels secret, so its dev file is what gets reported
        train, test, submission = (first(f"{task}_{s}.json", f"{task}/{task}_{s}.json") for s in splits)
        dev = None
    else:
        train, dev, test = (first(*(split + ending for ending in ENDINGS)) for split in splits)
        submission = None
    if train is None:
        wanted = f"{task}_train.json" if task else "train.txt or train.jsonl"
        raise MedclsError(
            f"data.dir: {folder} has no {wanted}. Give the folder that holds it, or set data.train."
        )
    return DataFiles(train, dev, test, submission, first("titles.tsv", "articles.tsv"))


def _download(name: str) -> Path:
    downloads = DATASETS[name].downloads
    if not downloads:
        raise MedclsError(
            f"{name} was never published. Build it with `medcls corpus`, then add data.dir=FOLDER."
        )
    folder, remedy = _folder(name), _remedy(name)
    for item in downloads:
        if _is_wanted(name, item):
            fetch(item.url, folder / item.name, remedy=remedy, md5=item.md5, git_blob=item.git_blob)
        for member in item.members:
            if not (folder / member).exists():
                unpack(folder / item.name, member, remedy)
    return folder


def _folder(name: str) -> Path:
    return cache_dir() / "datasets" / name


def _is_wanted(name: str, item: Download) -> bool:
    """Whether neither the file nor all that it unpacks to is on disk."""
    folder = _folder(name)
    return not any(
        all((folder / file).exists() for file in files) for files in ([item.name], item.members) if files
    )


def _remedy(name: str) -> str:
    files = [file for item in DATASETS[name].downloads for file in item.members or [item.name]]
    return f"Put {', '.join(files)} in a folder and add data.dir=FOLDER to the command."
