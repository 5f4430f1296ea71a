"""Tiny tokenizers and models with random weights, saved as real checkpoints."""

import json
import re
import tomllib
from collections import Counter
from importlib.resources import files

import sentencepiece
import torch
import transformers
from tokenizers import (
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

PASSAGES = tomllib.loads((files("quoth.engines") / "probes.toml").read_text("utf-8"))["passage"]
CORPUS = [text for passage in PASSAGES for text in (passage["text"], *passage["questions"])] + [
    "Mira lives in Porto. 花子は京都に住む 北京 上海 தமிழ் நாடு <>/[] 0123456789",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
]
VOCABULARY_SIZE = 1500
TOKENIZER_OF = {
    "bert": "wordpiece",
    "distilbert": "wordpiece",
    "electra": "wordpiece",
    "roberta": "bpe",
    "xlm-roberta": "unigram",
    "camembert": "unigram",
    "deberta-v2": "wordpiece",
    "rembert": "wordpiece",
    "big_bird": "wordpiece",
}


def save_tokenizer(kind, folder):
    """The same every time: the WordPiece and Unigram trainers break ties at random."""
    letters = sorted(set("".join(CORPUS)) - {" "})
    counts = Counter(re.findall(r"[A-Za-z]{2,}", " ".join(CORPUS)))
    words = [word for word, _ in counts.most_common(VOCABULARY_SIZE - 2 * len(letters) - 6)]
    if kind == "wordpiece":
        names = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
        pieces = [*names.values(), *letters, *(f"##{letter}" for letter in letters), *words]
        vocabulary = {piece: id_ for id_, piece in enumerate(pieces)}
        backend = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
        backend.normalizer = normalizers.BertNormalizer(lowercase=False)
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    else:
        names = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
        if kind == "bpe":
            backend = Tokenizer(models.BPE())
            backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
            trainer = trainers.BpeTrainer(
                vocab_size=VOCABULARY_SIZE,
                special_tokens=list(names.values()),
                initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
                show_progress=False,
            )
            backend.train_from_iterator(CORPUS, trainer)
        else:
            pieces = [*names.values(), "▁", *letters, *(f"▁{word}" for word in words)]
            backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
            backend.normalizer = normalizers.NFKC()
            backend.pre_tokenizer = pre_tokenizers.Metaspace()
        backend.post_processor = processors.RobertaProcessing(
            ("</s>", 2), ("<s>", 0), add_prefix_space=False
        )
    tokens = {f"{role}_token": token for role, token in names.items()}
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **tokens).save_pretrained(folder)


def save_model(architecture, folder, *, head=True, seed=0, **changes):
    kind = TOKENIZER_OF[architecture]
    save_tokenizer(kind, folder)
    sizes = {
        "vocab_size": VOCABULARY_SIZE,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "hidden_dim" if architecture == "distilbert" else "intermediate_size": 64,
        "max_position_embeddings": 514,
        "initializer_range": 0.2,  # large enough that every part shows in the logits
        "pad_token_id": 0 if kind == "wordpiece" else 1,
    }
    particular = {
        "electra": {"embedding_size": 16},
        "roberta": {"type_vocab_size": 1},
        "rembert": {"input_embedding_size": 16, "output_embedding_size": 16},
        "deberta-v2": {"relative_attention": True, "pooler_hidden_size": 32},
        "big_bird": {"block_size": 8, "num_random_blocks": 2, "sep_token_id": 3},
    }
    config = transformers.AutoConfig.for_model(
        architecture, **(sizes | particular.get(architecture, {}) | changes)
    )
    torch.manual_seed(seed)
    auto = transformers.AutoModelForQuestionAnswering if head else transformers.AutoModel
    model = auto.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim == 1:  # biases start at 0 and gains at 1, which would hide a mix-up
                parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return folder


def write_squad(path, rows):
    """Rows are (question, context, answer): "" is unanswerable, and None unlabelled."""
    articles = []
    for number, (question, context, answer) in enumerate(rows):
        entry = {"id": f"q{number}", "question": question}
        if answer is not None:
            label = {"text": answer, "answer_start": context.find(answer)}
            entry |= {"answers": [label] if answer else [], "is_impossible": not answer}
        articles.append({"paragraphs": [{"context": context, "qas": [entry]}]})
    path.write_text(json.dumps({"version": "v2.0", "data": articles}))
    return path


def save_translator(architecture, folder):
    folder.mkdir()
    if architecture == "bart":
        save_tokenizer("bpe", folder)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    else:
        pieces, vocabulary = str(folder / "pieces.model"), folder / "vocab.json"
        save_sentencepiece(pieces)
        known = sentencepiece.SentencePieceProcessor(pieces).id_to_piece(list(range(3, 800)))
        is_marian = architecture == "marian"
        names = (
            ["</s>", "<unk>", *known, "<pad>"]
            if is_marian
            else ["<s>", "<pad>", "</s>", "<unk>", *known]
        )
        vocabulary.write_text(json.dumps({name: id_ for id_, name in enumerate(names)}))
        if is_marian:
            tokenizer = transformers.MarianTokenizer(pieces, pieces, str(vocabulary))
        else:
            tokenizer = transformers.M2M100Tokenizer(str(vocabulary), pieces)
        tokenizer.save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer) + 8 * (architecture == "m2m_100"),
        d_model=16,
        max_position_embeddings=128,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=tokenizer.pad_token_id,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    torch.manual_seed(0)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    return folder


def save_sentencepiece(path):
    with open(path, "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS), model_writer=file, vocab_size=800, minloglevel=2
        )
