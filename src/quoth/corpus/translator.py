"""Any Hugging Face sequence-to-sequence translator; on a CPU, through CTranslate2."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from joblib import cpu_count

from quoth.caching import cached
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.hub import DownloadError, find_model
from quoth.engines.loading import best_device
from quoth.engines.torch_engine import find_device, load_pretrained, quietly
from quoth.errors import InputError, ModelError, require_extra, warn
from quoth.files import digest, read_json
from quoth.text.language import language_code

_CONVERTIBLE = {"marian", "t5", "mt5", "m2m_100", "mbart"}
_BATCH_TOKENS = 1024


class Translator:
    """`source` and `target` are ISO codes, or a many-language model's own, such as "spa_Latn"."""

    def __init__(
        self,
        source: str,
        target: str,
        *,
        model: str | None = None,
        prefix: str | None = None,
        beams: int | None = None,
        int8: bool = False,
        device: str | None = None,
    ) -> None:
        codes = language_code(source), language_code(target)
        if codes[0] == codes[1]:
            raise InputError(f"The text is already in {target!r}. Check --from and --to")
        name = model or "Helsinki-NLP/opus-mt-{}-{}".format(*codes)
        try:
            checkpoint = Checkpoint(find_model(name), name)
        except DownloadError as error:
            raise ModelError(f"{error}. Any other translator can be named with --model") from error
        if not checkpoint.config.get("is_encoder_decoder"):
            raise ModelError(f"{name} is not a sequence-to-sequence model, so it cannot translate")
        with warnings.catch_warnings(action="ignore"):  # Marian's asks for a package it never uses
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                checkpoint.folder, trust_remote_code=False, split_special_tokens=True
            )
        self._prefix = _task_prefix(checkpoint, *codes) if prefix is None else prefix
        self._first_token = None
        if hasattr(self._tokenizer, "src_lang"):
            self._tokenizer.src_lang = self._language_token(source).strip("_")
            self._first_token = self._language_token(target)
        self._beams = beams or _own_beams(checkpoint)
        self.max_length = min(checkpoint.max_length, 512)
        device = device or best_device()
        is_convertible = device == "cpu" and checkpoint.config["model_type"] in _CONVERTIBLE
        self._model: Any = _load_converted(checkpoint, int8) if is_convertible else None
        self._is_fast = self._model is not None
        if not self._is_fast:
            kind = transformers.AutoModelForSeq2SeqLM
            self._model = load_pretrained(kind, checkpoint)[0].to(find_device(device)).eval()
        self.name = checkpoint.public_name
        self.signature = (
            checkpoint.fingerprint,
            source,
            target,
            self._prefix,
            self._beams,
            int8,
            device,
        )

    def _language_token(self, language: str) -> str:
        known = [*getattr(self._tokenizer, "lang_code_to_token", {}).values()]
        known += self._tokenizer.get_added_vocab()
        code = language_code(language)
        for token in known:
            if token in {language, f"__{code}__"} or token.startswith(f"{language}_"):
                return str(token)
        raise InputError(f"The translator has no language {language!r}. Give its own code for it")

    def count_tokens(self, text: str) -> int:
        return len(self._encode([text])[0])

    def _encode(self, texts: Sequence[str]) -> Any:
        plain = [
            self._prefix + " ".join(text.split()).encode(errors="replace").decode()
            for text in texts
        ]
        return self._tokenizer(plain, verbose=False)["input_ids"]

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Quickest when the texts are of like length."""
        ids = self._encode(texts)
        # Room for any true translation; only a model caught in a loop gets this far.
        limit = min(self.max_length, 3 * max(map(len, ids)) + 10)
        outputs = self._run_fast(ids, limit) if self._is_fast else self._generate(ids, limit)
        return [
            text.strip() for text in self._tokenizer.batch_decode(outputs, skip_special_tokens=True)
        ]

    def _run_fast(self, ids: list[list[int]], limit: int) -> list[list[int]]:
        results = self._model.translate_batch(
            list(map(self._tokenizer.convert_ids_to_tokens, ids)),
            target_prefix=[[self._first_token]] * len(ids) if self._first_token else None,
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
            beam_size=self._beams,
            max_input_length=0,
            max_decoding_length=limit,
        )
        skipped = 1 if self._first_token else 0
        return [self._tokenizer.convert_tokens_to_ids(r.hypotheses[0][skipped:]) for r in results]

    def _generate(self, ids: list[list[int]], limit: int) -> list[list[int]]:
        options: dict[str, Any] = {
            "num_beams": self._beams,
            "do_sample": False,
            "max_length": limit,
        }
        if self._first_token:
            options["forced_bos_token_id"] = self._tokenizer.convert_tokens_to_ids(
                self._first_token
            )
        tokens = _BATCH_TOKENS * (1 if self._model.device.type == "cpu" else 16)
        size, outputs = max(1, tokens // max(map(len, ids))), []
        for start in range(0, len(ids), size):
            batch = self._tokenizer.pad(
                {"input_ids": ids[start : start + size]}, return_tensors="pt"
            )
            with torch.no_grad():
                outputs += self._model.generate(**batch.to(self._model.device), **options).tolist()
        return [row[2:] for row in outputs] if self._first_token else outputs


def _task_prefix(checkpoint: Checkpoint, source: str, target: str) -> str:
    """T5 is told what to do in words, and knows only the pairs that it lists."""
    tasks = checkpoint.config.get("task_specific_params") or {}
    pairs = [task.removeprefix("translation_") for task in tasks if task.startswith("translation_")]
    if pairs and f"{source}_to_{target}" not in pairs:
        raise ModelError(f"{checkpoint.name} translates only {', '.join(pairs)}. Choose another")
    return str(tasks[f"translation_{source}_to_{target}"].get("prefix", "")) if pairs else ""


def _own_beams(checkpoint: Checkpoint) -> int:
    path = checkpoint.folder / "generation_config.json"
    return int((read_json(path) if path.exists() else checkpoint.config).get("num_beams") or 1)


def _load_converted(checkpoint: Checkpoint, int8: bool) -> Any:
    require_extra("train", "Translating on a CPU", "ctranslate2")
    import ctranslate2

    def convert(folder: Path) -> None:
        converter = ctranslate2.converters.TransformersConverter(str(checkpoint.folder))
        with quietly():
            converter.convert(str(folder), force=True)

    key = digest(checkpoint.fingerprint, ctranslate2.__version__, "float32")
    try:
        folder = cached("translators", key, convert)
    except (ValueError, NotImplementedError) as error:
        warn(f"{checkpoint.name} will run more slowly, since it cannot be converted: {error}")
        return None
    return ctranslate2.Translator(
        str(folder),
        compute_type="int8" if int8 else "float32",
        inter_threads=cpu_count(),
        intra_threads=1,
    )
