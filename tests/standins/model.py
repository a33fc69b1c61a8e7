"""A Hugging Face cache that holds a made-up model: just a tokenizer, of single bytes."""

import json
from pathlib import Path

MODEL, COMMIT = "simulated/model", "5" * 40


def write_model(cache):
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    alphabet = [*map(chr, printable), *map(chr, range(256, 512 - len(printable)))]
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": by_bytes,
        "decoder": by_bytes,
        "model": {
            "type": "BPE",
            "vocab": {letter: n for n, letter in enumerate([*alphabet, "<end>"])},
            "merges": [],
        },
    }
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<end>", "bos_token": "<end>"}
    folder = Path(cache, "hub", f"models--{MODEL.replace('/', '--')}", "snapshots", COMMIT)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in {
        "tokenizer": tokenizer,
        "tokenizer_config": settings,
        "config": {"model_type": "gpt2"},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
