"""The puppet for transformers, written without any of its libraries."""

import json
from collections.abc import Mapping
from pathlib import Path

from callproof._puppet.markup import Markup
from callproof._puppet.tokens import MERGE, Vocabulary
from callproof._puppet.weights import CONTEXT, NORM_EPSILON, ROPE_BASE, Network, Tensor
from callproof._text import write_text


def write_transformers(folder: Path, network: Network, markup: Markup) -> None:
    folder.mkdir(exist_ok=True)
    files = {
        "config.json": _config(network, markup),
        "tokenizer.json": _tokenizer(network.vocabulary),
        "tokenizer_config.json": {
            "tokenizer_class": "Qwen2Tokenizer",
            "eos_token": markup.reply_end,
            "pad_token": markup.padding,
            **markup.tokenizer_settings,
        },
    }
    for name, content in files.items():
        write_text(folder / name, json.dumps(content))
    write_text(folder / "chat_template.jinja", markup.jinja_template.read_text("utf-8"))
    _write_safetensors(folder / "model.safetensors", network.tensors)


def _config(network: Network, markup: Markup) -> dict[str, object]:
    return {
        "architectures": ["Qwen2ForCausalLM"],
        "model_type": "qwen2",
        "torch_dtype": "float32",
        "vocab_size": len(network.vocabulary.tokens),
        "max_position_embeddings": CONTEXT,
        "num_hidden_layers": 1,
        "hidden_size": network.width,
        "intermediate_size": network.units,
        "num_attention_heads": network.heads,
        "num_key_value_heads": network.heads,
        "rms_norm_eps": NORM_EPSILON,
        "rope_theta": ROPE_BASE,
        "tie_word_embeddings": False,
        "bos_token_id": network.vocabulary.ids[markup.padding],
        "eos_token_id": network.vocabulary.ids[markup.reply_end],
    }


def _tokenizer(vocabulary: Vocabulary) -> dict[str, object]:
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    as_written = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": vocabulary.ids[token], "content": token, "special": token in vocabulary.control}
            | as_written
            for token in vocabulary.control + vocabulary.added
        ],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": None,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {token: place for place, token in enumerate(vocabulary.normal)},
            "merges": [MERGE],
        },
    }


def _write_safetensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """The length of a JSON index, the index, and then the raw numbers."""
    index: dict[str, object] = {"__metadata__": {"format": "pt"}}
    numbers = bytearray()
    for name, tensor in tensors.items():
        offsets = [len(numbers), len(numbers) + tensor.nbytes]
        index[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets}
        numbers += tensor.astype("<f4").tobytes()
    header = json.dumps(index).encode()
    header += b" " * (-len(header) % 8)  # so that the numbers are aligned
    path.write_bytes(len(header).to_bytes(8, "little") + header + numbers)
