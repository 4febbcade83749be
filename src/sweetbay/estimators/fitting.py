"""What every estimator does around learning."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sweetbay.estimators.parameters import check_parameters

Method = TypeVar("Method", bound=Callable[..., Any])


def learns(method: Method) -> Method:
    """Check the parameters against the estimator's `_rules` first, and undo a call that fails.

    Undoing restores attributes, so a method that learns must replace its arrays and not write into them.
    """

    @wraps(method)
    def learn(self: Any, *args: Any, **kwargs: Any) -> Any:
        check_parameters(self, self._rules)
        before = vars(self).copy()
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, learn)
