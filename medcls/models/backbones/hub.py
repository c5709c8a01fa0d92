"""Downloading from Hugging Face only the files that a backbone needs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    choose,
    read_folder,
    shards,
)
from medcls.models.backbones.tokenizer import OPTION_FILES
from medcls.progress import progress

TIMEOUT_SECONDS = 5


def from_hub(repo: str, cached_only: bool) -> Checkpoint | None:
    """The checkpoint of a repository. One that is cached whole costs no network call."""
    try:
        return _cached(repo) or (None if cached_only else _download(repo))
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


def _download(repo: str) -> Checkpoint:
    listing = HfApi().model_info(repo, timeout=TIMEOUT_SECONDS)
    present = {file.rfilename for file in listing.siblings or []}
    config, vocabulary, weights = (choose(names, present, repo) for names in (CONFIGS, VOCABULARIES, WEIGHTS))

    def download(name: str) -> Path:
        with _no_progress_bars():
            return Path(hf_hub_download(repo, name))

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
