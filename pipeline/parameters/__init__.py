"""Every threshold, by name. SQL calls each as a macro with no arguments."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def parameters() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("parameters.toml").read_text(encoding="utf-8"))


def value(name: str) -> Any:
    return parameters()[name]
