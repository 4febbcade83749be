"""What each constructor parameter may be. As in scikit-learn, they are checked when fitting."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np


class ParameterError(ValueError, TypeError):
    """A constructor parameter has the wrong type or value."""


class Rule(NamedTuple):
    wording: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.wording} or {other.wording}", lambda value: self.allows(value) or other.allows(value))


def one_of(*names: str) -> Rule:
    return Rule(" or ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names)


NONE = Rule("None", lambda value: value is None)
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
STRING = Rule("a string", lambda value: isinstance(value, str))
CALLABLE = Rule("a callable", callable)
NON_NEGATIVE = Rule("a number of at least 0", lambda value: isinstance(value, Real) and 0 <= float(value) < np.inf)
COUNT = Rule("an integer of at least 1", lambda value: isinstance(value, Integral) and int(value) >= 1)
SHARE = Rule(
    "a float from 0.0 to 1.0",
    lambda value: isinstance(value, Real) and not isinstance(value, Integral) and 0 <= float(value) <= 1,
)
COLLECTION = Rule("a collection", lambda value: hasattr(value, "__iter__") and not isinstance(value, str | bytes))
ARRAY = Rule("an array", lambda value: hasattr(value, "__len__") and not isinstance(value, str | bytes | set | Mapping))
STOP_WORDS = NONE | one_of("english") | COLLECTION | Rule("a pathlib.Path", lambda value: isinstance(value, PurePath))


def check_parameters(estimator: Any, rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        # A subclass may fix a parameter by leaving it out.
        if hasattr(estimator, name) and not rule.allows(value := getattr(estimator, name)):
            owner = type(estimator).__name__
            raise ParameterError(f"The {name!r} parameter of {owner} must be {rule.wording}. Got {value!r} instead.")
