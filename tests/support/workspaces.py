"""Editing a workspace, and reading what DVC did in it."""

import re
from functools import reduce

from ruamel.yaml import YAML

from captioning.base.textfiles import read_yaml


def ran(output):
    return re.findall(r"Running stage '(.+)':", output)


def edit(folder, changes):
    params = read_yaml(folder / "params.yaml")
    for key, value in changes.items():
        *parents, last = key.split(".")
        reduce(dict.get, parents, params)[last] = value
    YAML().dump(params, folder / "params.yaml")
