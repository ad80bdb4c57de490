"""Copies what lies beside a model's weights, such as its tokenizer, its code and its licence."""

import re
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from .._files.json_reader import read_json_object
from ._metadata import stored_weights

_OTHER_FORMAT = "the weights in another format or file"
# By path. A suffix is not enough: `sparse_linear.pt` and `2_Dense/model.safetensors` are parts of
# the model that the checkpoint lacks.
_NOT_COPIED = {
    r"(?!adapter_)((\w*_)?model|consolidated)([-.][^/]*)?"
    r"\.(safetensors|bin|pth?|ckpt|h5|msgpack|ot|npz|pdparams)(\.(index|data)[^/]*)?"
    r"|[^/]*model[^/]*\.onnx([._]data)?|[^/]*\.(gguf|ggml|tflite|mlmodel|nemo)"
    r"|(onnx|openvino|coreml|gguf|metal|original|[^/]*\.mlpackage)/.*": _OTHER_FORMAT,
    r"(hf_quant|quant|quantize|quantization)_config\.json|recipe\.yaml|modelopt_state\.pth": (
        "describes how the source is quantised"
    ),
    r"(optimizer|scheduler)\.(pt|bin)|rng_state[^/]*\.pth|checkpoint-\d+/.*": "training state",
    r"(.*/)?(\.git|\.cache|__pycache__|\.narrowfloat-\w+\.partial)": "a tool's own files",
}
# A file that is named alone may lie among unrelated things, so only these go with it.
_USUAL = (
    *("tokenizer*", "vocab*", "merges.txt", "special_tokens_map.json", "added_tokens.json"),
    *("*.model", "*.spm", "*.tiktoken", "*.codes", "tekken.json", "normalizer.json"),
    *("chat_template*", "additional_chat_templates", "generation_config.json"),
    *("*processor_config.json", "LICENSE*", "LICENCE*", "NOTICE*", "USE_POLICY*"),
    *("modules.json", "sentence_*_config.json", "config_sentence_*.json", "[0-9]_[A-Z]*"),
)


def _reason_to_leave(name: str, wanted: tuple[str, ...]) -> str | None:
    for pattern, reason in _NOT_COPIED.items():
        if re.fullmatch(pattern, name):
            return reason
    if not any(fnmatchcase(name.partition("/")[0], pattern) for pattern in wanted):
        return "not one of a model's usual files; name the folder to copy everything"
    return None


def _wanted_beside_a_file(config: Path) -> tuple[str, ...]:
    # A model that transformers lacks brings its own code, which its configuration names.
    has_code = config.exists() and "auto_map" in read_json_object(config)
    return (*_USUAL, "*.py") if has_code else _USUAL


def copy_companions(source: Path, target: Path) -> dict[str, str]:
    """Returns why each path was not copied, apart from the checkpoint's files and config.json.

    `source` is the model's folder, or the file in it that the user named.
    """
    home = source if source.is_dir() else source.parent
    wanted = ("*",) if source.is_dir() else _wanted_beside_a_file(home / "config.json")
    rewritten = {source, home / "config.json", home / "model.safetensors.index.json"}
    rewritten |= set(stored_weights(source)[0])
    left = {}

    def copy_folder(folder: Path, entered: tuple[Path, ...]) -> None:
        for path in sorted(set(folder.iterdir()) - rewritten):
            name = path.relative_to(home).as_posix()
            if not (path.is_file() or path.is_dir()):
                left[name] = "a broken link, or not a regular file"
            elif path.resolve() == entered[0] and not path.is_symlink():
                continue  # the target may be beside a file that was named alone
            elif reason := _reason_to_leave(name, wanted):
                left[name] = reason
            elif path.is_file():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target / name)
            elif any(each.is_relative_to(path.resolve()) for each in entered):
                left[name] = "a folder that leads back to the source or the target"
            else:
                copy_folder(path, (*entered, path.resolve()))

    copy_folder(home, (target.resolve(), home.resolve()))
    return left
