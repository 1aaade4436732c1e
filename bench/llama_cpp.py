"""The peer of the language model: llama.cpp, on the same weights in its Q8_0 format."""

import json
import subprocess
from pathlib import Path

import gguf
from safetensors.torch import load_file

PROMPT_TOKENS, NEW_TOKENS = 128, 64  # as in timer.c


def convert(folder: Path, path: Path) -> None:
    """For timing only: there is no tokenizer, and heads keep Hugging Face's rotary order."""
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        stored = gguf.quantize(tensor.float().numpy(), kind)
        writer.add_tensor(str(names.get_name(name, [".weight"])), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def seconds_per_token(path: Path, threads: int, flash_attention: bool) -> list[float]:
    """In a prompt, and in generation."""
    options = (
        f"-t {threads} -p {PROMPT_TOKENS} -n {NEW_TOKENS} -fa {flash_attention:d} -r 1 -o json"
    )
    done = subprocess.run(
        ["llama-bench", "-m", path, *options.split()], capture_output=True, check=True
    )
    return [1 / test["avg_ts"] for test in json.loads(done.stdout)]
