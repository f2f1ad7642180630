"""The lower bounds, as far as they can be checked without scripts/lower_bounds_check."""

import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.runs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOR_USERS = PROJECT["dependencies"] + [
    line
    for extra, lines in PROJECT["optional-dependencies"].items()
    if extra not in ("dev", "peers")
    for line in lines
]
RANGES = {found.name: found.specifier for found in map(Requirement, FOR_USERS) if found.specifier}


def test_every_package_that_users_get_has_a_lower_bound():
    bounded = {name for name, allowed in RANGES.items() if ">=" in str(allowed)}
    assert {Requirement(line).name for line in FOR_USERS} == bounded


@pytest.mark.parametrize(("name", "version"), [("onnxscript", "0.5.7"), ("tensorboard", "2.20.0")])
def test_releases_that_break_a_command_are_ruled_out(name, version):
    assert version not in RANGES[name]
