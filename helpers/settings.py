"""YAML as people mean it."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from helpers.errors import InputError

_KEPT = ("null", "merge")
_TYPES = {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
}


class _Loader(yaml.SafeLoader):
    """PyYAML reads 3e-4 as text, NO as false and 012 as ten, and lets a repeated key win."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{repeated[0]!r} is given twice")
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(_KEPT)]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _name, _pattern in _TYPES.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_name}", re.compile(f"({_pattern})$"), None)


def parse_yaml(content: str | bytes) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"Not valid YAML: {error}") from error
