"""A vectorizer's `vocabulary_`: compiled for the scanner, and a dict only once somebody reads it."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from sweetbay.text.counting import AnyVocabulary
from sweetbay.text.term_index import TermIndex
from sweetbay.text.vocabulary import Vocabulary


def _noting_change(method: Any) -> Any:
    def change(self: "_WatchedDict", *args: Any, **kwargs: Any) -> Any:
        self.changed = True
        return method(self, *args, **kwargs)

    return change


class _WatchedDict(dict[Any, int]):
    """A dict that knows when it was edited, so that edits to `vocabulary_` take effect. It pickles as a plain one."""

    changed = False
    __setitem__, __delitem__, __ior__, clear, pop, popitem, setdefault, update = map(
        _noting_change,
        (
            dict.__setitem__,
            dict.__delitem__,
            dict.__ior__,
            dict.clear,
            dict.pop,
            dict.popitem,
            dict.setdefault,
            dict.update,
        ),
    )

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class TermColumns:
    """Which column each term has."""

    def __init__(self, terms: AnyVocabulary | Mapping[Any, int]) -> None:
        self._compiled: Vocabulary | None = None
        self._mapping: _WatchedDict | None = None
        if isinstance(terms, Vocabulary):
            self._compiled = terms
        else:
            self._mapping = _WatchedDict(zip(terms.tolist(), count()) if isinstance(terms, TermIndex) else terms)
            self._mapping.changed = True  # Not yet checked.

    @classmethod
    def given(cls, vocabulary: Iterable[Any]) -> "TermColumns":
        """From the `vocabulary` parameter."""
        if not isinstance(vocabulary, Mapping):
            terms = sorted(vocabulary) if isinstance(vocabulary, set | frozenset) else vocabulary
            vocabulary = dict[Any, int]()
            for column, term in enumerate(terms):
                if vocabulary.setdefault(term, column) != column:
                    raise ValueError(f"Duplicate term in vocabulary: {term!r}")
        if not vocabulary:
            raise ValueError("empty vocabulary passed to fit")
        if len(set(vocabulary.values())) < len(vocabulary):
            raise ValueError("Vocabulary contains repeated indices.")
        _in_column_order(vocabulary)
        return cls(vocabulary)

    def __len__(self) -> int:
        return len(self._current())

    def __reduce__(self) -> tuple[Any, ...]:
        return TermColumns, (self._current(),)

    def mapping(self) -> _WatchedDict:
        if self._mapping is None:
            self._mapping = _WatchedDict(zip(self.tolist(), count()))
        return self._mapping

    def tolist(self) -> list[Any]:
        terms = self._current()
        return terms.tolist() if isinstance(terms, Vocabulary) else _in_column_order(terms)

    def for_scanner(self) -> Vocabulary | None:
        """None if a term is no string, or two share a column."""
        if not isinstance(self._current(), Vocabulary):
            terms = self.tolist()
            can_compile = all(isinstance(term, str) for term in terms) and len(set(self.mapping().values())) == len(
                terms
            )
            self._compiled = Vocabulary.of(terms) if can_compile else None
            self.mapping().changed = False
        return self._compiled

    def for_python(self) -> TermIndex:
        mapping = self.mapping()
        if mapping.changed:
            self.for_scanner()  # Checks the columns.
        return TermIndex(mapping)

    def _current(self) -> Vocabulary | dict[Any, int]:
        if self._compiled is not None and (self._mapping is None or not self._mapping.changed):
            return self._compiled
        return self.mapping()


def _in_column_order(mapping: Mapping[Any, int]) -> list[Any]:
    terms = sorted(mapping, key=mapping.__getitem__)
    for term in terms[:1] + terms[-1:]:
        if mapping[term] not in range(len(terms)):
            raise ValueError(
                f"Vocabulary of size {len(terms)} has no column {mapping[term]} for {term!r}. Renumber it."
            )
    return terms
