"""Caps: the most of each resource that a user lets the accelerator take, on a chip that has other logic too."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from xnorflow.errors import InputError
from xnorflow.schema import RESOURCES
from xnorflow.system.textfiles import nearest

CAPPED = ("slices", *RESOURCES)

_OTHER_SPELLINGS = {"slice": "slices", "clb": "slices", "clbs": "slices"} | {f"{name}s": name for name in RESOURCES}
_BETWEEN_CAPS = re.compile(r",(?![0-9])")  # a comma before a digit is one of thousands
_COUNT = re.compile(r"([0-9]{1,12}|[0-9]{1,3}([,_][0-9]{3}){1,3})(\.0+)?")
_PERCENTAGE = re.compile(r"([0-9]{1,3}(\.[0-9]{1,20})?) ?%")
_FORM = "a resource and its most, such as lut=60000 or dsp=50%"


class Cap(NamedTuple):
    resource: str  # one of CAPPED
    amount: int | Fraction  # a fraction is a share of whatever board it is put on

    def of(self, available: float) -> int:
        """The count, on a board that has so many."""
        return int(self.amount * int(available)) if isinstance(self.amount, Fraction) else self.amount


def read_caps(given: object) -> tuple[Cap, ...]:
    """From `{"lut": 60000}`, `"lut=60000,dsp=50%"`, or a list of either. A resource takes its last value."""
    if given is None:
        return ()
    amounts = {}
    for name, value in _pairs(given):
        resource = _resource(name)
        amounts[resource] = _amount(resource, value)
    return tuple(Cap(resource, amounts[resource]) for resource in CAPPED if resource in amounts)


def _pairs(given: object) -> Iterator[tuple[object, object]]:
    if isinstance(given, Mapping):
        yield from given.items()
    elif isinstance(given, list | tuple):
        for item in given:
            yield from _pairs(item)
    elif isinstance(given, str):
        for item in _BETWEEN_CAPS.split(given):
            name, equals, value = item.partition("=")
            if not equals:
                raise InputError(f"--cap takes {_FORM}, not {given!r:.60}")
            yield name, value
    else:
        raise InputError(f"--cap takes {_FORM}, not {given!r:.60}")


def _resource(name: object) -> str:
    word = str(name).strip().lower()
    word = _OTHER_SPELLINGS.get(word, word)
    if word not in CAPPED:
        advice = f"the nearest is {nearest(word, CAPPED)}, and the choices are {', '.join(CAPPED)}"
        raise InputError(f"--cap knows no resource {name!r:.40}; {advice}")
    return word


def _amount(resource: str, value: object) -> int | Fraction:
    text = str(value).strip()
    if count := _COUNT.fullmatch(text):
        return int(count[1].replace(",", ""))
    percentage = _PERCENTAGE.fullmatch(text)
    if percentage and Fraction(percentage[1]) <= 100:
        return Fraction(percentage[1]) / 100
    raise InputError(
        f"--cap {resource} must be a whole number from 0 up, or a share of the board from 0% to 100%, not {value!r:.40}"
    )
