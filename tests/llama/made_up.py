"""Small models of each architecture, with seeded weights that ggml itself quantises."""

import ctypes
import itertools

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from llama_host import PROGRAMS

WIDTH, HEADS, KEY_HEADS, HEAD, VOCABULARY, EXPERTS, WINDOW = 256, 4, 2, 64, 200, 4, 100

# Each model's architecture, layers, and the types that its matrices take in turn.
MODELS = {
    "llama": ("llama", 2, "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 IQ4_NL F16 BF16"),
    "mixtral": ("llama", 1, "Q4_K Q6_K F16"),
    "qwen2": ("qwen2", 2, "Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_XS TQ2_0"),
    "qwen3": ("qwen3", 1, "F16 F32"),
    "qwen3moe": ("qwen3moe", 2, "Q4_K Q8_0"),
    "gemma2": ("gemma2", 2, "Q6_K Q4_0"),
    "gemma3": ("gemma3", 2, "Q8_0 Q5_K"),
    "gpt-oss": ("gpt-oss", 2, "Q8_0 MXFP4"),
}


def quantised(values, kind):
    if kind in (Type.F32, Type.F16):
        return values.astype("f" if kind == Type.F32 else "e")
    length, size = gguf.GGML_QUANT_SIZES[kind]
    data = np.empty((*values.shape[:-1], values.shape[-1] // length * size), np.uint8)
    counts = map(ctypes.c_int64, (0, values.size // values.shape[-1], values.shape[-1]))
    library = ctypes.CDLL(str(PROGRAMS / "libggml-base.so"))
    library.ggml_quantize_chunk(int(kind), values.ctypes, data.ctypes, *counts, None)
    return data


def shapes_of_layer(name):
    """Rows by columns, by the tensors' names."""
    shapes = {"attn_norm.weight": (WIDTH,), "attn_output.weight": (WIDTH, HEADS * HEAD)}
    for part, heads in (("q", HEADS), ("k", KEY_HEADS), ("v", KEY_HEADS)):
        shapes[f"attn_{part}.weight"] = (heads * HEAD, WIDTH)
        if name in ("qwen2", "gpt-oss"):
            shapes[f"attn_{part}.bias"] = (heads * HEAD,)
        if name.startswith(("qwen3", "gemma3")) and part != "v":
            shapes[f"attn_{part}_norm.weight"] = (HEAD,)
    norms = ["post_attention_norm"] if name == "gpt-oss" else ["ffn_norm"]
    norms += ["post_attention_norm", "post_ffw_norm"] if name.startswith("gemma") else []
    shapes |= {f"{norm}.weight": (WIDTH,) for norm in norms}
    parts = "gate", "up", "down"
    if not has_experts(name):
        return shapes | {f"ffn_{part}.weight": (WIDTH, WIDTH) for part in parts}
    shapes["ffn_gate_inp.weight"] = (EXPERTS, WIDTH)
    shapes |= {f"ffn_{part}_exps.weight": (EXPERTS, WIDTH, WIDTH) for part in parts}
    if name == "gpt-oss":
        shapes |= {f"ffn_{part}_exps.bias": (EXPERTS, WIDTH) for part in parts}
        shapes |= {"attn_sinks.weight": (HEADS,), "attn_output.bias": (WIDTH,)}
        shapes["ffn_gate_inp.bias"] = (EXPERTS,)
    return shapes


def has_experts(name):
    return name in ("mixtral", "qwen3moe", "gpt-oss")


def describe(writer, name, layers):
    writer.add_block_count(layers)
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(VOCABULARY)
    if has_experts(name):
        writer.add_expert_count(EXPERTS)
        writer.add_expert_used_count(2)
        writer.add_expert_feed_forward_length(WIDTH)
    if name.startswith(("gemma", "gpt-oss")):
        writer.add_sliding_window(WINDOW)
    if name == "gemma2":
        writer.add_attn_logit_softcapping(3.0)
    if name == "gpt-oss":
        writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
        writer.add_rope_scaling_factor(8.0)
        writer.add_rope_scaling_orig_ctx_len(512)


def write(path, name, types=None, damaged=None, widened=False):
    """With `widened`, the same weights are stored in f32. A `damaged` tensor gets a NaN scale."""
    architecture, layers, usual = MODELS[name]
    writer = gguf.GGUFWriter(path, architecture)
    describe(writer, name, layers)
    shapes = {"token_embd.weight": (VOCABULARY, WIDTH), "output_norm.weight": (WIDTH,)}
    if name in ("mixtral", "gpt-oss"):
        shapes["output.weight"] = (VOCABULARY, WIDTH)
    for layer in range(layers):
        shapes |= {f"blk.{layer}.{key}": x for key, x in shapes_of_layer(name).items()}

    random, kinds = np.random.default_rng(1), itertools.cycle((types or usual).split())
    for key, shape in shapes.items():
        values = random.standard_normal(shape, np.float32)
        if len(shape) == 1 or key.endswith("bias"):
            writer.add_tensor(key, values / 4 + np.float32("norm" in key))
            continue
        kind = Type.F32 if "gate_inp" in key else Type[next(kinds)]
        data = quantised(values / 16, kind)
        if key == damaged:
            data[-1, :2] = 0xFF
        if widened:
            writer.add_tensor(key, gguf.quants.dequantize(data, kind))
        else:
            writer.add_tensor(key, data, raw_dtype=kind)
    if name == "llama":
        writer.add_tensor("rope_freqs.weight", np.linspace(1, 8, HEAD // 2, dtype=np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
