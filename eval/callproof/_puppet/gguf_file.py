"""The puppet for llama.cpp and Ollama."""

from contextlib import closing
from pathlib import Path

import gguf

from callproof._puppet.markup import Markup
from callproof._puppet.tokens import MERGE, Vocabulary
from callproof._puppet.weights import CONTEXT, NORM_EPSILON, ROPE_BASE, Network
from callproof._text import write_text


def write_gguf(path: Path, network: Network, markup: Markup) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN2, n_blocks=1)
    with closing(gguf.GGUFWriter(path, "qwen2")) as out:
        out.add_name(path.stem)
        out.add_file_type(gguf.LlamaFileType.ALL_F32)
        _add_shape(out, network)
        _add_tokenizer(out, network.vocabulary, markup)
        for name, tensor in network.tensors.items():
            stem, _, kind = name.rpartition(".")
            out.add_tensor(f"{names[stem]}.{kind}", tensor)
        out.write_header_to_file()
        out.write_kv_data_to_file()
        out.write_tensors_to_file()


def write_modelfile(weights: Path, markup: Markup) -> None:
    """Beside `weights`. Ollama refuses tools for a GGUF that comes with no template or parser."""
    lines = f"FROM ./{weights.name}\n"
    if markup.go_template:
        template = markup.go_template.read_text("utf-8").rstrip("\n")
        lines += f'TEMPLATE """{template}"""\n'
    else:
        lines += f"RENDERER {markup.built_in_parser}\nPARSER {markup.built_in_parser}\n"
    write_text(weights.with_name("Modelfile"), lines)


def _add_shape(out: gguf.GGUFWriter, network: Network) -> None:
    out.add_context_length(CONTEXT)
    out.add_block_count(1)
    out.add_embedding_length(network.width)
    out.add_feed_forward_length(network.units)
    out.add_head_count(network.heads)
    out.add_head_count_kv(network.heads)
    out.add_layer_norm_rms_eps(NORM_EPSILON)
    out.add_rope_freq_base(ROPE_BASE)


def _add_tokenizer(out: gguf.GGUFWriter, vocabulary: Vocabulary, markup: Markup) -> None:
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("qwen2")
    out.add_token_list(vocabulary.tokens)
    out.add_token_types(
        [gguf.TokenType.NORMAL] * len(vocabulary.normal)
        + [gguf.TokenType.CONTROL] * len(vocabulary.control)
        + [gguf.TokenType.USER_DEFINED] * len(vocabulary.added)
    )
    out.add_token_merges([MERGE])
    out.add_bos_token_id(vocabulary.ids[markup.padding])  # never sent, but loaders ask
    out.add_eos_token_id(vocabulary.ids[markup.reply_end])
    out.add_add_bos_token(False)
    out.add_chat_template(markup.jinja_template.read_text("utf-8"))
