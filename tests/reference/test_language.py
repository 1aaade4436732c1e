"""The language models and their tokenizers against transformers."""

import json
import random
import shutil

import numpy as np
import pytest
import tokenizers
import torch
import transformers

from ..support import ROOT, VARIED_TEXTS, decibels, installed

LFM2_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CONTROLS = ["<|pad|>", "<|startoftext|>", "<|endoftext|>", "<|im_start|>", "<|im_end|>"]


def peer_of(folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return model.requires_grad_(False)


def peer_tokenizer(folder):
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # as text
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids


def write_tokenizer(path):
    steps = tokenizers.pre_tokenizers
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=True))
    tokenizer.pre_tokenizer = steps.Sequence(
        [
            steps.Split(tokenizers.Regex(LFM2_PATTERN), "isolated"),
            steps.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=600, special_tokens=CONTROLS, initial_alphabet=steps.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator([(ROOT / "LICENSE").read_text(), *VARIED_TEXTS], trainer)
    tokenizer.save(str(path))


@pytest.fixture(scope="module")
def lfm2(tmp_path_factory):
    """Small, with random weights, and with more rows in its head than it has tokens."""
    torch.manual_seed(0)
    config = transformers.Lfm2Config(
        vocab_size=1000,
        hidden_size=128,
        intermediate_size=500,
        block_multiple_of=64,
        num_attention_heads=4,
        num_key_value_heads=2,
        num_hidden_layers=6,
        layer_types=["conv", "conv", "full_attention", "conv", "full_attention", "conv"],
        max_position_embeddings=256,
    )
    model = transformers.Lfm2ForCausalLM(config).requires_grad_(False)
    for weight in model.parameters():
        weight.normal_(*((1, 0.2) if weight.ndim == 1 else (0, 0.1 if weight.ndim == 2 else 0.5)))
    folder = tmp_path_factory.mktemp("lfm2")
    model.bfloat16().save_pretrained(folder)
    write_tokenizer(folder / "tokenizer.json")
    return folder


@pytest.fixture(params=["lfm2", "smollm2-135m", "lfm2.5-350m"])
def model(request):
    return request.getfixturevalue("lfm2") if request.param == "lfm2" else installed(request.param)


def test_the_tokenizer_gives_the_same_ids(speechd, model):
    rng = random.Random(1)
    texts = VARIED_TEXTS + ["".join(rng.choices("".join(VARIED_TEXTS), k=40)) for _ in range(500)]
    texts.append((ROOT / "README.md").read_text())
    expected = list(map(peer_tokenizer(model), texts))
    assert speechd.probe("tokenizer", model, texts=texts)["ids"] == expected


def test_greedy_tokens_are_the_same_and_again_from_a_bookmark(fast, model):
    prompt = peer_tokenizer(model)("Once upon a time, in a village by the sea, there lived")
    first, again = fast.probe("greedy", model, prompt=prompt, count=[64])["tokens"]
    logits = peer_of(model)(torch.tensor([prompt + first])).logits[0, len(prompt) - 1 : -1]
    assert first == again == logits.argmax(1).tolist()


def test_logits_match_and_int8_keeps_the_perplexity(fast, model):
    ids = peer_tokenizer(model)((ROOT / "LICENSE").read_text())[:200]
    expected = peer_of(model)(torch.tensor([ids])).logits[0]
    assert decibels(expected.numpy(), fast.network("lm", ids, model)) > 60
    rough = torch.from_numpy(fast.network("lm", ids, model, "--precision", "int8"))
    losses = [
        torch.nn.functional.cross_entropy(x[:-1], torch.tensor(ids[1:])) for x in (expected, rough)
    ]
    assert (losses[1] - losses[0]).exp() < 1.02


@pytest.mark.parametrize(("layer", "options"), [(2, ()), (3, ("--from-layer", 3))])
def test_the_tail_runs_from_a_layer(speechd, lfm2, layer, options):
    whole = peer_of(lfm2)(torch.arange(70)[None], output_hidden_states=True)
    ours = speechd.network("lm-tail", whole.hidden_states[layer][0].numpy(), lfm2, *options)
    assert decibels(whole.logits[0].numpy(), ours) > 60


def test_older_spellings_of_the_options_mean_the_same(speechd, lfm2):
    config = {
        "model_type": "lfm2",
        "block_dim": 128,
        "block_ff_dim": 500,
        "block_auto_adjust_ff_dim": True,
        "block_multiple_of": 64,
        "num_heads": 4,
        "num_key_value_heads": 2,
        "num_hidden_layers": 6,
        "full_attn_idxs": [2, 4],
        "vocab_size": 1000,
        "norm_eps": 1e-5,
        "rope_theta": 1e6,
        "max_position_embeddings": 128000,
    }
    shutil.copy(lfm2 / "model.safetensors", speechd.folder)
    (speechd.folder / "config.json").write_text(json.dumps(config))
    assert np.array_equal(
        speechd.network("lm", [1, 2, 3], "."), speechd.network("lm", [1, 2, 3], lfm2)
    )


def test_arrays_load_as_people_save_them(speechd, lfm2):
    hidden = np.random.default_rng(0).normal(size=(5, 128)).astype(np.float16)
    expected = speechd.network("lm-tail", hidden.astype(np.float32), lfm2)
    for saved in hidden, hidden.astype(">f8"), np.asfortranarray(hidden[None]):
        assert np.array_equal(speechd.network("lm-tail", saved, lfm2), expected)
    assert speechd.network("lm-tail", hidden[:0], lfm2).shape == (0, 1000)


@pytest.mark.parametrize(
    ("kind", "array", "cause"),
    [
        ("lm", [1, 1000], "row 1 is 1000, but should be a whole number from 0 to 999"),
        ("lm", [1] * 257, "257 rows, and the model's context holds 256"),
        ("lm-tail", np.zeros((2, 127)), "the shape [n, 128], not [2, 127]"),
        ("lm-tail", np.full((2, 128), np.nan), "NaN"),
        ("decoder", np.zeros((2, 768)), "its type is lfm2, but this needs moss-nano"),
    ],
)
def test_a_wrong_array_is_refused(speechd, lfm2, kind, array, cause):
    np.save(speechd.folder / "in.npy", array)
    speechd.run("--network", kind, "in.npy", "out.npy", "--model", lfm2, status=1)
    assert cause in speechd.said and not (speechd.folder / "out.npy").exists()


def test_a_dialogue_outlasts_the_context(speechd, lfm2):
    """Random weights also spell broken UTF-8, which must not get out."""
    replies = speechd.run("--chat", "--model", lfm2, given=b"And what then?\n" * 12).decode()
    assert replies.count("\n") >= 12 and "cut off" in speechd.said
    speechd.run("--chat", "many words " * 99, "--model", lfm2, status=1)
    assert "the model has room for 191" in speechd.said


@pytest.mark.parametrize("name", ["smollm2-135m", "lfm2.5-350m"])
def test_a_trained_model_answers_and_remembers(fast, name):
    turns = b"My dog is called Biscuit. What is the capital of France?\nWhat is my dog called?\n"
    replies = fast.run("--chat", "--model", installed(name), given=turns)
    assert b"Paris" in replies and b"Biscuit" in replies.splitlines()[-1]
