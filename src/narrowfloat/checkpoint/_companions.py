"""The files beside a model's weights: its configuration, its tokenizer and its licence."""

import shutil
from pathlib import Path
from typing import Any

# Listed, because the folder may also hold the weights in other formats, or unrelated files.
_COPIED = (
    *("tokenizer*", "vocab*", "merges.txt", "special_tokens_map.json", "added_tokens.json"),
    *("*.model", "*.spm", "*.tiktoken", "*.codes", "tekken.json", "normalizer.json"),
    *("chat_template*", "additional_chat_templates/*", "generation_config.json"),
    *("*processor_config.json", "LICENSE*", "LICENCE*", "NOTICE*", "USE_POLICY*"),
)


def copy_companions(source: Path, target: Path, config: dict[str, Any]) -> None:
    # A model that transformers lacks brings its own code, which its configuration names.
    patterns = (*_COPIED, "*.py") if "auto_map" in config else _COPIED
    for path in {path for pattern in patterns for path in source.glob(pattern)}:
        if path.is_file() and path.suffix != ".safetensors":
            copy = target / path.relative_to(source)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
