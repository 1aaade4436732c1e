"""The peer of the language model: llama.cpp, on the same weights in its Q8_0 format.

pip builds it from source, for the processor at hand.
"""

import json
import time
from pathlib import Path

import gguf
import llama_cpp as llama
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


_SILENCE = llama.llama_log_callback(lambda *_: None)


class Peer:
    def __init__(self, path: Path, threads: int, flash_attention: bool) -> None:
        llama.llama_log_set(_SILENCE, None)
        llama.llama_backend_init()
        model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
        settings = llama.llama_context_default_params()
        settings.n_ctx, settings.flash_attn_type = 2 * PROMPT_TOKENS, int(flash_attention)
        settings.n_threads = settings.n_threads_batch = threads
        self.context = llama.llama_init_from_model(model, settings)

    def _seconds_per_token(self, batches: int, size: int) -> float:
        tokens = (llama.llama_token * size)(*range(size))
        llama.llama_memory_clear(llama.llama_get_memory(self.context), False)
        began = time.monotonic()
        for _ in range(batches):
            if llama.llama_decode(self.context, llama.llama_batch_get_one(tokens, size)):
                raise RuntimeError("llama.cpp could not decode")
        return (time.monotonic() - began) / (batches * size)

    def seconds_per_token(self) -> list[float]:
        """In a prompt, and in generation."""
        return [self._seconds_per_token(1, PROMPT_TOKENS), self._seconds_per_token(NEW_TOKENS, 1)]
