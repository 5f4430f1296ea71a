"""Both engines against transformers, for each architecture."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from quoth import InputError, ModelError, Reader, prepare
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import EngineOptions
from quoth.engines.loading import load_engine
from quoth.engines.tokenizer import Tokenizer
from quoth.engines.torch_engine import load_torch_engine
from quoth.pretraining.splinter import convert
from tests.tiny import PASSAGES, TOKENIZER_OF

FAST = ["bert", "roberta", "xlm-roberta", "camembert", "distilbert", "electra"]
PAIRS = [
    (p["questions"][0], p["text"][:length])
    for p, length in zip(PASSAGES, (30, 600, 200), strict=False)
]
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def reference(folder):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    for question, context in PAIRS:
        # Loaded anew each time, since BigBird remembers a short input.
        model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder).float().eval()
        typed = model.config.model_type in {"bert", "electra", "rembert", "big_bird"}
        arguments = tokenizer(question, context, return_tensors="pt", return_token_type_ids=typed)
        with torch.no_grad():
            output = model(**arguments)
        yield torch.stack([output.start_logits[0], output.end_logits[0]], dim=1).numpy()


def logits(folder, device=None, **options):
    tokenizer, checkpoint = Tokenizer(folder), Checkpoint(folder, "tiny")
    options = EngineOptions(**{"precision": "float32", "device": "cpu"} | options)
    if device:
        engine = load_torch_engine(checkpoint, tokenizer, device, options)
    else:
        engine = load_engine(checkpoint, tokenizer, options)
    return list(engine.run(tokenizer.pair(*(tokenizer.encode(t).ids for t in p)) for p in PAIRS))


def assert_close(ours, theirs, tolerance=1e-4):
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other, atol=tolerance, rtol=1e-5)


@pytest.mark.parametrize("architecture", FAST)
def test_cpu_engine(tiny, architecture):
    assert_close(logits(tiny(architecture)), reference(tiny(architecture)))


@pytest.mark.parametrize("device", [None, *DEVICES])
def test_splinter(tiny, tmp_path, device):
    convert(Checkpoint(tiny(head=False), "tiny"), tmp_path)
    assert_close(logits(tmp_path, device), reference(tmp_path))


@pytest.mark.parametrize("activation", ["relu", "gelu_new", "silu"])
def test_other_activations(tiny, activation):
    folder = tiny(hidden_act=activation)
    assert_close(logits(folder), reference(folder))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", TOKENIZER_OF)
def test_torch_engine(tiny, architecture, device):
    assert_close(logits(tiny(architecture), device), reference(tiny(architecture)), 5e-4)


@pytest.mark.parametrize(
    ("precision", "device"),
    [("int8", None), ("bfloat16", None), *[("bfloat16", d) for d in DEVICES]],
)
def test_reduced_precision_is_near_but_not_float32(tiny, precision, device):
    if (precision, device) == ("bfloat16", None) and not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("this CPU has no bfloat16 instructions")
    ours = np.concatenate(logits(tiny(), device, precision=precision))
    theirs = np.concatenate(list(reference(tiny())))
    assert 1e-4 < np.abs(ours - theirs).mean() < 0.1 * theirs.std()


@pytest.mark.skipif(not torch.cpu._is_avx512_bf16_supported(), reason="needs bfloat16 instructions")
def test_the_torch_engine_takes_bfloat16_on_a_cpu_only_if_the_answers_stay(tiny):
    def chosen(**changes):
        return prepare(tiny("deberta-v2", **changes))["precision"]

    assert chosen(initializer_range=0.02) == "bfloat16"
    assert chosen(initializer_range=3.0) == "float32"


def test_hidden_states_need_no_head(tiny):
    folder = tiny(head=False)
    states = logits(folder, layer=1)
    assert states[0].shape[1] == 32
    assert_close(states, logits(folder, "cpu", layer=1))


@pytest.mark.parametrize("architecture", ["xlm-roberta", "deberta-v2"])
def test_a_base_encoder_is_not_a_reader(tiny, architecture):
    with pytest.raises(ModelError, match=r"no question-answering head.*quoth train"):
        Reader(tiny(architecture, head=False))


def test_an_absent_device_is_a_clear_error(tiny):
    with pytest.raises(InputError, match="cuda:7"):
        Reader(tiny(), device="cuda:7")


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny(), tmp_path / "model")


def test_pickled_weights_with_old_names(tiny, copy):
    state = load_file(copy / "model.safetensors")
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in state.items()
    }
    torch.save(old, copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    assert_close(logits(copy), reference(tiny()))


def test_a_pickle_cannot_run_code(copy, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (copy / "model.safetensors").unlink()
    torch.save({"weight": Payload()}, copy / "pytorch_model.bin")
    with pytest.raises(ModelError, match="Cannot read the weights"):
        Reader(copy)
    assert not (tmp_path / "ran").exists()


def test_sharded_bfloat16_weights(copy):
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(copy).bfloat16()
    (copy / "model.safetensors").unlink()
    model.save_pretrained(copy, max_shard_size="60KB")
    assert len(list(copy.glob("*.safetensors"))) > 1
    assert_close(logits(copy), reference(copy))


def test_nan_logits_are_an_error_and_not_an_answer(copy):
    state = load_file(copy / "model.safetensors")
    state["qa_outputs.bias"][0] = torch.nan
    save_file(state, copy / "model.safetensors")
    with pytest.raises(ModelError, match="not finite"):
        Reader(copy).ask("Who?", "Ada did.")
