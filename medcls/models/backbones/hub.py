"""Downloading from Hugging Face only the files that a backbone needs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from medcls.errors import MedclsError
from medcls.models.backbones.builtin import BUILTINS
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
from medcls.progress import progress

TIMEOUT_SECONDS = 5


def from_hub(repo: str, remedy: str) -> Checkpoint:
    """The checkpoint of a repository. One that is cached whole costs no network call."""
    cause: Exception
    try:
        return _cached(repo) or _download(repo)
    except (RepositoryNotFoundError, HFValidationError) as error:
        cause, problem = error, "is not a folder, a PaddleNLP name or a model open to you on Hugging Face"
    except (OSError, RuntimeError) as error:  # network errors included; the Xet downloader raises the second
        reason = getattr(error, "strerror", None) or type(error).__name__
        cause, problem = error, f"is not a folder, and downloading it failed ({reason})"
    nearest = extractOne(repo, list(BUILTINS), scorer=ratio, score_cutoff=85)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    raise MedclsError(f"The backbone {repo} {problem}.{hint}\n{remedy}") from cause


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
    for name in sorted(present & {vocabulary, "merges.txt", "tokenizer_config.json"}):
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
