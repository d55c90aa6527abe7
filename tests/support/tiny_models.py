"""Tiny models with random weights, in the files of the built-in ones, and a hub that has them."""

import json
import math

import numpy as np

from builder.knowledge.embedding.encoder import WORDS
from tests.support.servers import Reply

VOCABULARY = ["<s>", "<pad>", "</s>", "<unk>", "lamp", "shade", "brass"]
SIZE = 32


def tiny_model(reranks=False):
    """The weights of a two-layer encoder, and its files. One that reranks has a head too."""
    chance = np.random.default_rng(0)
    shapes = {WORDS: (len(VOCABULARY), SIZE), "embeddings.position_embeddings.weight": (18, SIZE)}
    shapes |= {"embeddings.token_type_embeddings.weight": (2, SIZE)}
    shapes |= {f"embeddings.LayerNorm.{term}": (SIZE,) for term in ("weight", "bias")}
    dense = "attention.self.query attention.self.key attention.self.value attention.output.dense"
    for layer in range(2):
        for name in [*dense.split(), "intermediate.dense", "output.dense"]:
            shapes[f"encoder.layer.{layer}.{name}.weight"] = (SIZE, SIZE)
            shapes[f"encoder.layer.{layer}.{name}.bias"] = (SIZE,)
        for name in ("attention.output", "output"):
            for term in ("weight", "bias"):
                shapes[f"encoder.layer.{layer}.{name}.LayerNorm.{term}"] = (SIZE,)
    if reranks:
        shapes |= {"classifier.dense.weight": (SIZE, SIZE), "classifier.dense.bias": (SIZE,)}
        shapes |= {"classifier.out_proj.weight": (1, SIZE), "classifier.out_proj.bias": (1,)}
    weights = {}
    for name, shape in shapes.items():
        values = chance.normal(name.endswith("Norm.weight"), 0.2, shape).astype(np.float32)
        weights[name] = (values.view(np.uint32) & 0xFFFF0000).view(np.float32)
    header, data = {}, b""
    for name, (dtype, values) in _as_published(weights, reranks).items():
        offsets = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += values.tobytes()
    head = json.dumps(header).encode()
    config = {"hidden_size": SIZE, "num_hidden_layers": 2, "num_attention_heads": 4}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]},
        "model": {"type": "Unigram", "unk_id": 3, "vocab": [[word, -1.0] for word in VOCABULARY]},
    }
    return weights, {
        "config.json": json.dumps(config | {"pad_token_id": 1, "layer_norm_eps": 1e-12}).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": len(head).to_bytes(8, "little") + head + data,
    }


def _as_published(weights, reranks):
    if not reranks:
        return {
            name: ("BF16", (values.view(np.uint32) >> 16).astype("<u2"))
            for name, values in weights.items()
        }
    tensors = {"roberta.embeddings.position_ids": ("I64", np.arange(18, dtype="<i8"))}
    for name, values in weights.items():
        prefix = "" if name.startswith("classifier") else "roberta."
        tensors[prefix + name] = ("F32", values)
    return tensors


def exactly(weights, ids):
    """The first token's last output, by the plain arithmetic."""

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights[WORDS][ids] + weights["embeddings.position_embeddings.weight"][2 : 2 + len(ids)]
    x = norm("embeddings", x + weights["embeddings.token_type_embeddings.weight"][0])
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        query, key, value = (
            linear(f"{layer}.attention.self.{name}", x).reshape(len(ids), 4, -1).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        shares = np.exp(query @ key.swapaxes(1, 2) / math.sqrt(SIZE / 4))
        mixed = (shares / shares.sum(2, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)
        x = norm(f"{layer}.attention.output", x + linear(f"{layer}.attention.output.dense", mixed))
        wide = linear(f"{layer}.intermediate.dense", x)
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        x = norm(f"{layer}.output", x + linear(f"{layer}.output.dense", wide))
    return x[0]


def exact_logit(weights, ids):
    dense = weights["classifier.dense.weight"] @ exactly(weights, ids)
    hidden = np.tanh(dense + weights["classifier.dense.bias"])
    return (weights["classifier.out_proj.weight"] @ hidden + weights["classifier.out_proj.bias"])[0]


def install(folder, files):
    """Puts a model's files in a folder, which appears only once they are whole."""
    partial = folder.with_name(f"{folder.name}.partial")
    partial.mkdir(parents=True)
    for name, data in files.items():
        (partial / name).write_bytes(data)
    return partial.rename(folder)


def hub_routes(repo, files):
    """The routes of an `Api` that serves these files as the model hub does."""
    routes = {}
    for name, data in files.items():
        about = {"X-Repo-Commit": "0" * 40, "ETag": f'"{len(data)}"', "Content-Length": len(data)}
        routes[f"/{repo}/resolve/main/{name}"] = Reply(data, headers=about)
    return routes
