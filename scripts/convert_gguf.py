"""Convert SmolLM3-3B, as the Hugging Face hub keeps it, to a 4-bit GGUF file.

Usage: convert.py FOLDER OUTPUT. Needs gguf, numpy, safetensors and ml_dtypes, and no PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors import safe_open


def main(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    out = gguf.GGUFWriter(output, "smollm3")
    out.add_name("SmolLM3-3B")
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    out.add_quantization_version(gguf.GGML_QUANT_VERSION)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids, added = dict(tokenizer["model"]["vocab"]), {}
    for token in tokenizer["added_tokens"]:
        ids[token["content"]] = token["id"]
        added[token["content"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    tokens = sorted(ids, key=ids.__getitem__)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smaug-bpe")
    out.add_token_list(tokens)
    out.add_token_types([added.get(t, gguf.TokenType.NORMAL) for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(ids["<|begin_of_text|>"])
    out.add_eos_token_id(ids["<|im_end|>"])
    out.add_add_bos_token(False)
    out.add_chat_template((folder / "chat_template.jinja").read_text())

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for shard in sorted(folder.glob("*.safetensors")):
        with safe_open(shard, "numpy") as file:
            for key in file.keys():  # noqa: SIM118  (it is not a dict)
                name = names.get_name(key, try_suffixes=[".weight"])
                if name is None:
                    sys.exit(f"GGUF has no name for the tensor {key}")
                w = file.get_tensor(key).astype(np.float32)
                n = heads.get(name.split(".")[-2])
                if n:  # llama.cpp rotates neighbouring rows, the hub halves
                    w = w.reshape(n, 2, -1, w.shape[1]).swapaxes(1, 2).reshape(w.shape)
                if w.ndim == 1:
                    out.add_tensor(name, w)
                else:
                    kinds = gguf.GGMLQuantizationType
                    kind = kinds.Q8_0 if name == "token_embd.weight" else kinds.Q4_0
                    out.add_tensor(name, gguf.quantize(w, kind), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
