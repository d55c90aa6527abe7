"""Turns SmolLM2's published weights into the 8-bit GGUF file that llama.cpp loads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from builder.providers.builtin import safetensors

Q8 = gguf.GGMLQuantizationType.Q8_0


def convert(folder: Path, target: Path, progress: Callable[[float], None]) -> None:
    """Writes the GGUF file. `progress` is given the fraction of the tensors that are done."""
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    _describe_model(writer, config)
    _describe_tokenizer(writer, config, json.loads((folder / "tokenizer.json").read_bytes()))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = safetensors.mapped(folder / "model.safetensors")
    for number, (name, bfloats) in enumerate(tensors.items(), 1):
        weights = safetensors.widen(bfloats)
        if "q_proj" in name:
            weights = _interleave(weights, config["num_attention_heads"])
        elif "k_proj" in name:
            weights = _interleave(weights, config["num_key_value_heads"])
        gguf_name = str(names.get_name(name, try_suffixes=[".weight"]))
        if weights.ndim == 1:
            writer.add_tensor(gguf_name, weights)
        else:
            writer.add_tensor(gguf_name, gguf.quantize(weights, Q8), raw_dtype=Q8)
        progress(number / len(tensors))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _interleave(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    # llama.cpp rotates neighbouring rows of a head; the published weights pair its two halves.
    rows, columns = weights.shape
    halves = weights.reshape(heads, 2, rows // heads // 2, columns)
    return halves.swapaxes(1, 2).reshape(rows, columns)


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([_token_type(token, special) for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _token_type(token: str, special: set[str]) -> gguf.TokenType:
    if token in special:
        return gguf.TokenType.CONTROL
    return gguf.TokenType.NORMAL
