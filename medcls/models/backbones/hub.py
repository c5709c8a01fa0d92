"""Downloading from Hugging Face only the files that a backbone needs."""

import fnmatch
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError, OfflineModeIsEnabled, RepositoryNotFoundError
from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

from medcls.download import DownloadFailed
from medcls.errors import MedclsError
from medcls.models.backbones.config import read_settings
from medcls.models.backbones.folder import (
    CONFIGS,
    VOCABULARIES,
    WEIGHTS,
    Checkpoint,
    Offer,
    choose,
    read_folder,
    shards,
)
from medcls.models.backbones.tokenizer import OPTION_FILES
from medcls.progress import progress

TIMEOUT_SECONDS = 5


def from_hub(repo: str, cached_only: bool) -> Checkpoint | None:
    """The checkpoint of a repository. One that is cached whole costs no network call."""
    with _explained(repo):
        return _cached(repo) or (None if cached_only else _download(repo))


def hub_offer(repo: str) -> Offer:
    """Only the configuration is downloaded."""
    with _explained(repo):
        sizes = _files(repo, with_sizes=True)
        config, vocabulary, weights = (
            choose(names, sizes, repo) for names in (CONFIGS, VOCABULARIES, WEIGHTS)
        )
        settings = read_settings(_download_file(repo, config))
    whole = Path(weights.removesuffix(".index.json"))  # whose shards are model-00001-of-00002.safetensors
    parts = fnmatch.filter(sizes, f"{whole.stem}-*{whole.suffix}") if weights != whole.name else []
    return Offer(settings, sum(sizes[name] for name in (vocabulary, weights, *parts)))


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except OfflineModeIsEnabled as error:  # no DownloadFailed: the user wants no other host asked either
        raise MedclsError(
            f"The backbone {repo} is not a folder or a cached model, and HF_HUB_OFFLINE forbids downloading "
            "it. Unset that, or use a copy on disk with backbone=/path/to/folder."
        ) from error
    except (RepositoryNotFoundError, HFValidationError) as error:
        raise DownloadFailed(
            f"The backbone {repo} is not a folder, a PaddleNLP name or a model open to you on Hugging Face."
        ) from error
    except (OSError, RuntimeError) as error:  # network errors included; the Xet downloader raises the second
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"status {status}" if status else getattr(error, "strerror", None) or type(error).__name__
        raise DownloadFailed(
            f"The backbone {repo} is not a folder, and downloading it failed ({reason}).",
            "If Hugging Face is blocked where you are, set HF_ENDPOINT to the address of a mirror, together "
            "with HF_HUB_DISABLE_XET=1.",
        ) from error


def _cached(repo: str) -> Checkpoint | None:
    for name in CONFIGS:
        config = try_to_load_from_cache(repo, name)
        if isinstance(config, str):
            with suppress(MedclsError):  # a download that stopped part of the way
                checkpoint = read_folder(Path(config).parent)
                if all(shard.is_file() for shard in shards(checkpoint.weights)):
                    return checkpoint
    return None


def _files(repo: str, with_sizes: bool = False) -> dict[str, int]:
    listing = HfApi().model_info(repo, timeout=TIMEOUT_SECONDS, files_metadata=with_sizes)
    return {file.rfilename: file.size or 0 for file in listing.siblings or []}


def _download_file(repo: str, name: str) -> Path:
    with _no_progress_bars():
        return Path(hf_hub_download(repo, name))


def _download(repo: str) -> Checkpoint:
    present, download = set(_files(repo)), partial(_download_file, repo)
    config, vocabulary, weights = (choose(names, present, repo) for names in (CONFIGS, VOCABULARIES, WEIGHTS))
    read_settings(download(config))  # refuses another architecture before the long download
    for name in sorted(present & {vocabulary, "merges.txt", *OPTION_FILES}):
        download(name)
    # The weights come last, so that their presence in the cache vouches for the rest.
    with progress(f"Downloading {repo}"):
        path = download(weights)
        for shard in shards(path):
            if not shard.is_file():
                download(shard.name)
    return read_folder(path.parent)


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    """The switch is global, so it is left as the caller had it."""
    if are_progress_bars_disabled():
        yield
        return
    disable_progress_bars()
    try:
        yield
    finally:
        enable_progress_bars()
