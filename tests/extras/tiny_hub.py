"""A Hub cache with a tiny model of each family, built from a configuration with random weights."""

import json
import sys
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers

from zoo_checker.frontends.hub.loading import load_libraries

COMMIT = "c0" * 20
LAYERS = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1}
LAYERS |= {"num_attention_heads": 2}
STACKS = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
STACKS |= {f"{side}_attention_heads": 2 for side in ("encoder", "decoder")}
STACKS |= {f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")}
WORDS = ["<pad>", "<unk>", *"abcdefghijklmnopqrstuvwxyz"]
TEXT = {"vocab_size": len(WORDS), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
PICTURES = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}
SOUNDS = {"feature_extractor_type": "WhisperFeatureExtractor", "feature_size": 8, "chunk_length": 1}
RESNET = {"model_type": "resnet", "embedding_size": 8, "hidden_sizes": [8], "depths": [1]}
FAMILIES = {
    "head": ("BertForSequenceClassification", LAYERS | TEXT, None),
    "llama": ("LlamaForCausalLM", LAYERS | TEXT | {"num_key_value_heads": 1}, None),
    "t5": (
        "T5ForConditionalGeneration",
        TEXT | {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2},
        None,
    ),
    "backbone": ("ViTModel", LAYERS | {"image_size": 32}, PICTURES),
    "detector": (
        "DetrForObjectDetection",
        STACKS | {"num_queries": 3, "backbone_config": RESNET | {"out_features": ["stage1"]}},
        {"image_processor_type": "DetrImageProcessor"},
    ),
    "whisper": (
        "WhisperForConditionalGeneration",
        STACKS
        | TEXT
        | {"num_mel_bins": 8, "max_source_positions": 50, "decoder_start_token_id": 1},
        SOUNDS,
    ),
}


def repository(cache, name):
    """Returns the folder of its one commit."""
    top = cache / "hub" / f"models--tiny--{name}"
    (top / "refs").mkdir(parents=True)
    (top / "refs" / "main").write_text(COMMIT)
    (top / "snapshots" / COMMIT).mkdir(parents=True)
    return top / "snapshots" / COMMIT


def write_all(cache, names):
    load_libraries()
    import transformers

    torch.manual_seed(0)
    letters = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    letters.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters, pad_token="<pad>")
    for name in names:
        architecture, config, processor = FAMILIES[name]
        folder, kind = repository(cache, name), getattr(transformers, architecture)
        # Weights large enough for attention and activations to matter.
        spread = {"initializer_range": 0.3, "init_std": 0.3}
        kind(kind.config_class(**config, **spread)).save_pretrained(folder)
        if "vocab_size" in config:
            tokenizer.save_pretrained(folder)
        if processor:
            (folder / "preprocessor_config.json").write_text(json.dumps(processor))


if __name__ == "__main__":
    write_all(Path(sys.argv[1]), sys.argv[2:])
