"""A small chat model, converted from its publisher's safetensors to the GGUF file that llama.cpp reads."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# On a CPU, faster than float16 and as fast as float32 at a quarter of its size.
MATRIX_TYPE = gguf.GGMLQuantizationType.Q8_0


def weights() -> Path:
    """Returns the GGUF file, which the first call downloads and converts."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "flowkit-tests"
    # Or a cached file would hide a change to this converter.
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    path = folder / f"{MODEL.split('/')[1]}-{version}.gguf"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        # A rename within one file system is atomic, so no other test run sees half a file.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch) / path.name
            _convert(draft)
            draft.replace(path)
    return path


def _convert(path):
    config = _download_json("config.json")
    writer = gguf.GGUFWriter(path, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, _download_json("tokenizer.json"), _download_json("tokenizer_config.json"))
    _add_tensors(writer, config, hf_hub_download(MODEL, "model.safetensors"))
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _download_json(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())


def _add_architecture(writer, config):
    writer.add_name(MODEL)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, tokenizer, settings):
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_unk_token_id(ids[settings["unk_token"]])
    writer.add_pad_token_id(ids[settings["pad_token"]])
    writer.add_add_bos_token(False)  # The chat template writes it.
    writer.add_chat_template(settings["chat_template"])


def _add_tensors(writer, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in _read_safetensors(path):
        if name.endswith("q_proj.weight"):
            tensor = _interleave(tensor, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            tensor = _interleave(tensor, config["num_key_value_heads"])
        # llama.cpp multiplies by a norm's vector only in float32.
        kind = MATRIX_TYPE if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind)


def _read_safetensors(path):
    """Yields each tensor as float32. The safetensors package can't give numpy a bfloat16, which numpy lacks."""
    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        header.pop("__metadata__", None)
        data_start = file.tell()
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name} in {MODEL} is {entry['dtype']}, and only BF16 can be converted")
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            # A bfloat16 is the upper half of a float32.
            bits = np.frombuffer(file.read(end - start), "<u2").astype(np.uint32) << 16
            yield name, bits.view(np.float32).reshape(entry["shape"])


def _interleave(matrix, heads):
    """Reorders each head's rows: rotary embedding pairs its two halves in transformers, neighbours in llama.cpp."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)
