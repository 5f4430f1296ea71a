"""Finding a model's files: in a folder, in the Hugging Face cache, or on the Hub."""

import json
import os
import re
from fnmatch import fnmatch
from pathlib import Path

from quoth.errors import ModelError

VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model", "*.spm")
_SMALL_FILES = (
    "*config.json",
    "*tokens*.json",
    "*vocab.json",
    "*.index.json",
    "quoth*",
    "merges.txt",
    *VOCABULARIES,
)
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_SECONDS_IN_A_DAY = 86_400


class DownloadError(ModelError):
    """The Hub did not supply a model."""


def small_files(names: list[str]) -> list[str]:
    """Those that a reader needs besides its weights."""
    return [name for name in names if any(fnmatch(name, kind) for kind in _SMALL_FILES)]


def weight_files(folder: Path) -> list[Path]:
    """A checkpoint's weight files, preferring safetensors; none if any shard is missing."""
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return [folder / name]
        if (index := folder / f"{name}.index.json").is_file():
            shards = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
            if all((folder / shard).is_file() for shard in shards):
                return [folder / shard for shard in shards]
    return []


def find_model(
    name: str,
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    update: bool = False,
    with_weights: bool = True,
) -> Path:
    """The folder that holds `name`. A cached model is used without asking the network."""
    if name and (folder := Path(name).expanduser()).is_dir():
        return folder
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII):
        raise ModelError(f"{name!r} is neither a model folder nor a Hub id. Check it")
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # in case the program loaded it before Quoth
    # The cache's documented layout, read directly: the library's lookup takes 0.4 s to import.
    cached = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    reference = cached / "refs" / (revision or "main")
    commit = reference.read_text().strip() if reference.is_file() else revision
    if commit and not update and _is_whole(folder := cached / "snapshots" / commit, with_weights):
        return folder
    return _download(name, revision, token, with_weights)


def _is_whole(folder: Path, with_weights: bool) -> bool:
    has_vocabulary = any(any(folder.glob(name)) for name in VOCABULARIES)
    has_config = (folder / "config.json").is_file()
    return has_config and has_vocabulary and (not with_weights or bool(weight_files(folder)))


def _download(
    name: str, revision: str | None, token: str | bool | None, with_weights: bool
) -> Path:
    from huggingface_hub import constants, hf_hub_download, model_info

    # Users of slow mirrors set it to years, which overflows the HTTP client's wait to connect.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _SECONDS_IN_A_DAY)
    timeout = float(os.environ.get("QUOTH_HUB_TIMEOUT", "20"))
    try:
        listing = model_info(name, revision=revision, token=token, timeout=timeout).siblings
        files = [file.rfilename for file in listing or [] if "/" not in file.rfilename]
        small = small_files(files)
        weights = [file for file in files if fnmatch(file, "model*.safetensors")] or [
            file for file in files if fnmatch(file, "pytorch_model*.bin")
        ]
        # The vocabulary and the weights come last, so that in the cache they prove it whole.
        small.sort(key=lambda file: any(fnmatch(file, kind) for kind in VOCABULARIES))
        paths = [
            hf_hub_download(name, file, revision=revision, token=token, etag_timeout=timeout)
            for file in small + weights * with_weights
        ]
    except Exception as error:  # the HTTP client's errors differ between huggingface_hub releases
        raise DownloadError(f"Cannot download {name}: {_explain(error)}") from error
    if not weights:
        raise DownloadError(f"{name} has no safetensors or PyTorch weights. Choose another model")
    return Path(paths[-1]).parent


def _explain(error: Exception) -> str:
    from huggingface_hub import errors

    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if isinstance(cause, errors.GatedRepoError):
        return "it is gated. Accept its terms on the Hub, then set HF_TOKEN"
    if isinstance(cause, errors.RevisionNotFoundError):
        return "it has no such revision. Check the branch, tag or commit"
    if isinstance(cause, errors.OfflineModeIsEnabled):
        return "it is not cached, and HF_HUB_OFFLINE is set. Run `quoth prepare` while online"
    if status in {401, 403, 404}:
        return (
            f"there is no such folder, and the Hub answered {status}. "
            "Check the name, and set HF_TOKEN if the model is private"
        )
    if status == 429:
        return "the Hub is limiting requests (429). Try again later, or set HF_TOKEN"
    reason = (str(error).splitlines() or [type(error).__name__])[0]
    return f"{reason}. Check the connection and the disk, or name a model folder"
