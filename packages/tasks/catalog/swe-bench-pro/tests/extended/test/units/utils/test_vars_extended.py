"""Checks each point of TASK.md. It leaves open the type of a union, and what becomes of the sources."""

from collections import OrderedDict, UserDict
from collections.abc import Iterator, Mapping, MutableMapping
from types import MappingProxyType

import pytest
from ansible import constants
from ansible.errors import AnsibleError
from ansible.utils.vars import combine_vars
from ansible.vars.manager import VarsWithSources


class Bare(MutableMapping):
    """This mapping has no union operator, so only the other operand can supply one."""

    def __init__(self, entries: dict) -> None:
        self.entries = dict(entries)

    def __getitem__(self, key: str) -> object:
        return self.entries[key]

    def __setitem__(self, key: str, value: object) -> None:
        self.entries[key] = value

    def __delitem__(self, key: str) -> None:
        del self.entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


LEFT = {"host": "alpha", "port": 22, "tags": {"tier": "web"}}
RIGHT = {"port": 2222, "tags": {"zone": "north"}, "user": None}
REPLACED = {"host": "alpha", "port": 2222, "tags": {"zone": "north"}, "user": None}
MERGED = {"host": "alpha", "port": 2222, "tags": {"tier": "web", "zone": "north"}, "user": None}

OTHERS = (dict, OrderedDict, UserDict, Bare)
PAIRS = [
    *((other, VarsWithSources) for other in OTHERS),
    *((VarsWithSources, other) for other in OTHERS),
    (VarsWithSources, VarsWithSources),
]


def entries(value: Mapping) -> dict:
    """Copies a result into a dict, so that the comparison does not rest on the result's own `==`."""
    return {key: value[key] for key in value}


@pytest.fixture
def replacing(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(constants, "DEFAULT_HASH_BEHAVIOUR", "replace")


@pytest.fixture
def merging(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(constants, "DEFAULT_HASH_BEHAVIOUR", "merge")


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_union_has_both_and_the_right_side_wins(left: type, right: type) -> None:
    assert entries(left(LEFT) | right(RIGHT)) == REPLACED


@pytest.mark.parametrize(("left", "right"), [(dict, VarsWithSources), (VarsWithSources, dict)])
def test_union_changes_neither_operand(left: type, right: type) -> None:
    first, second = left(LEFT), right(RIGHT)
    first | second
    assert (entries(first), entries(second)) == (LEFT, RIGHT)


@pytest.mark.parametrize(("left", "right"), [(dict, VarsWithSources), (VarsWithSources, dict)])
def test_union_with_an_empty_side(left: type, right: type) -> None:
    assert entries(left({}) | right(RIGHT)) == RIGHT
    assert entries(left(LEFT) | right({})) == LEFT


def test_unions_chain() -> None:
    assert entries(LEFT | VarsWithSources(RIGHT) | {"port": 80}) == {**REPLACED, "port": 80}


def test_augmented_union() -> None:
    variables = VarsWithSources(LEFT)
    variables |= RIGHT
    assert entries(variables) == REPLACED


@pytest.mark.usefixtures("replacing")
class TestReplaceMode:
    @pytest.mark.parametrize(
        ("left", "right"),
        [(dict, dict), (dict, VarsWithSources), (VarsWithSources, dict), (VarsWithSources, VarsWithSources)],
    )
    def test_combines(self, left: type, right: type) -> None:
        assert entries(combine_vars(left(LEFT), right(RIGHT))) == REPLACED

    def test_uses_the_union_of_its_arguments(self) -> None:
        class Marking(dict):
            def __or__(self, other: Mapping) -> dict:
                return {"joined with": sorted(other)}

        assert entries(combine_vars(Marking(LEFT), VarsWithSources(RIGHT))) == {"joined with": sorted(RIGHT)}

    @pytest.mark.parametrize(
        "wrong", [None, [("port", 1)], MappingProxyType(RIGHT)], ids=["none", "pairs", "read-only"]
    )
    def test_refuses_what_is_no_mutable_mapping(self, wrong: object) -> None:
        with pytest.raises(AnsibleError):
            combine_vars(wrong, VarsWithSources(RIGHT))
        with pytest.raises(AnsibleError):
            combine_vars(VarsWithSources(LEFT), wrong)


@pytest.mark.usefixtures("merging")
class TestMergeMode:
    @pytest.mark.parametrize(
        ("left", "right"), [(dict, dict), (dict, VarsWithSources), (VarsWithSources, dict)]
    )
    def test_still_merges_nested_values(self, left: type, right: type) -> None:
        assert entries(combine_vars(left(LEFT), right(RIGHT))) == MERGED
