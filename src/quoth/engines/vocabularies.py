"""A checkpoint's tokenizer, built without transformers from whichever files it has."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from quoth.errors import ModelError, QuothError, require_extra
from quoth.files import read_json

_WORDPIECE = {"bert", "distilbert", "electra"}


def load_backend(folder: Path) -> Any:
    """The `tokenizers.Tokenizer` that transformers would use for this folder."""
    settings = _optional_json(folder / "tokenizer_config.json")
    config = _optional_json(folder / "config.json")
    named = settings.get("tokenizer_class") or config.get("tokenizer_class")
    family = str(named or config.get("model_type")).lower().replace("-", "")
    family = family.removesuffix("fast").removesuffix("tokenizer")
    try:
        backend = _from_files(folder, family)
    except QuothError:
        raise
    except Exception as error:  # tokenizers raises plain Exception
        raise ModelError(f"Cannot load the tokenizer in {folder}: {error}") from error
    # Where the two files disagree, transformers goes by tokenizer_config.json.
    if isinstance(normalizer := backend.normalizer, normalizers.BertNormalizer):
        normalizer.lowercase = settings.get("do_lower_case", normalizer.lowercase)
        normalizer.strip_accents = settings.get("strip_accents", normalizer.strip_accents)
        chinese = settings.get("tokenize_chinese_chars", normalizer.handle_chinese_chars)
        normalizer.handle_chinese_chars = chinese
    if isinstance(splitter := backend.pre_tokenizer, pre_tokenizers.ByteLevel):
        splitter.add_prefix_space = settings.get("add_prefix_space", splitter.add_prefix_space)
    return backend


def _optional_json(path: Path) -> dict[str, Any]:
    return dict(read_json(path)) if path.is_file() else {}


def _from_files(folder: Path, family: str) -> Any:
    # The published Splinter files leave it to transformers to place the [QUESTION] token.
    if (folder / "tokenizer.json").is_file() and family != "splinter":
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    if family in _WORDPIECE:
        backend = _wordpiece(folder / "vocab.txt")
    elif family == "roberta":
        backend = _byte_pairs(folder)
    elif family in {"xlmroberta", "camembert"}:
        backend = _sentencepiece(folder / "sentencepiece.bpe.model", family)
    else:
        require_extra("train", f"A {family} tokenizer without tokenizer.json", "transformers")
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
    added = _optional_json(folder / "added_tokens.json")
    backend.add_tokens(sorted(added, key=added.__getitem__))
    return backend


def _wordpiece(path: Path) -> Any:
    backend = Tokenizer(models.WordPiece.from_file(str(path), unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.add_special_tokens(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"])
    backend.post_processor = processors.BertProcessing(*_with_ids(backend, "[SEP]", "[CLS]"))
    return backend


def _byte_pairs(folder: Path) -> Any:
    backend = Tokenizer(
        models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    )
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return _with_roberta_template(backend)


def _sentencepiece(path: Path, family: str) -> Any:
    from sentencepiece import sentencepiece_model_pb2

    proto = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())  # type: ignore[attr-defined]
    pieces = [(piece.piece, piece.score) for piece in proto.pieces]
    # Both were trained with fairseq, which numbers its own special tokens first.
    if family == "camembert":
        first = ["<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>"]
        pieces[0] = ("<unk>NOTUSED", -100.0)
    else:
        first = ["<s>", "<pad>", "</s>", "<unk>"]
        del pieces[:3]
    vocabulary = [*((token, 0.0) for token in first), *pieces, ("<mask>", 0.0)]
    backend = Tokenizer(models.Unigram(vocabulary, unk_id=3))
    if character_map := proto.normalizer_spec.precompiled_charsmap:
        backend.normalizer = normalizers.Precompiled(character_map)
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    return _with_roberta_template(backend)


def _with_roberta_template(backend: Any) -> Any:
    backend.add_special_tokens(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    backend.post_processor = processors.RobertaProcessing(*_with_ids(backend, "</s>", "<s>"))
    return backend


def _with_ids(backend: Any, *tokens: str) -> list[Any]:
    return [(token, backend.token_to_id(token)) for token in tokens]
