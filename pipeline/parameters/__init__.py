"""Every threshold, by name. SQL calls each as a macro with no arguments."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def parameters() -> dict[str, Any]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return tomllib.loads("\n".join(path.read_text(encoding="utf-8") for path in paths))


def value(name: str) -> Any:
    return parameters()[name]
