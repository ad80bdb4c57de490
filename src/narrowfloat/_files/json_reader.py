"""The JSON files that lie beside a model's tensors."""

import json
from pathlib import Path
from typing import Any


def read_json_object(path: Path, kind: str = "configuration") -> dict[str, Any]:
    try:
        contents = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid {kind}: {error}") from error
    if not isinstance(contents, dict):
        raise ValueError(f"{path} is not a valid {kind}: it holds no JSON object")
    return contents
