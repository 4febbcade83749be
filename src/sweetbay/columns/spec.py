"""How one column's cells are read. A spec is inferred, applied and stored in one way, for files and Python alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

TEXT, NUMBER, CATEGORY, DATE, IGNORE, EMPTY = "text", "number", "category", "date", "ignore", "empty"
SHORT_TEXT, LONG_TEXT, PHRASES, BOOLEAN = "short text", "long text", "stock phrases", "boolean"
VECTOR = "vector"
LONGEST_VECTOR = 2048  # Tuning takes time in the cube of a vector's length, and the model has its square.
_BROAD = {SHORT_TEXT: TEXT, LONG_TEXT: TEXT, PHRASES: TEXT, BOOLEAN: CATEGORY}


class Spec(NamedTuple):
    """A kind, and how strings of that kind are written. None means that no cell has shown it."""

    kind: str
    decimal: str | None = None  # "." or ","
    day_first: bool | None = None
    unit: str = ""  # Numbers in another unit are converted to this one, or else not read.
    width: int = 0  # Codes are padded to so many digits, because spreadsheets drop leading zeros.
    length: int = 0  # How many numbers a vector has.

    @property
    def broad(self) -> str:
        return _BROAD.get(self.kind, self.kind)

    @property
    def counts(self) -> bool:
        """Whether a model reads the column."""
        return self.kind not in (IGNORE, EMPTY)

    @property
    def is_figure(self) -> bool:
        """Numbers and dates are figures: their strings have to be parsed."""
        return self.kind in (NUMBER, DATE)


Schema = dict[str, Spec]

_NAMED = {kind: Spec(kind) for kind in (TEXT, SHORT_TEXT, LONG_TEXT, PHRASES, NUMBER, CATEGORY, BOOLEAN, DATE)} | {
    "decimal-comma number": Spec(NUMBER, decimal=","),
    "day-first date": Spec(DATE, day_first=True),
    "month-first date": Spec(DATE, day_first=False),
    VECTOR: Spec(VECTOR),
    IGNORE: Spec(IGNORE),
    EMPTY: Spec(EMPTY),
}


class Kind(str):
    """Equals "text", "number" and so on, and remembers the whole spec, so that `columns_` reproduces a schema."""

    spec: Spec
    combinations: Any = None  # Those of the model that it came from.


def shown(schema: Schema) -> dict[str, str]:
    kinds = {name: Kind(spec.broad) for name, spec in schema.items()}
    for name, kind in kinds.items():
        kind.spec = schema[name]
    return dict(kinds)


def from_kinds(kinds: Mapping[Any, str]) -> Schema:
    """From the `columns` parameter, where a position stands for an unnamed column."""
    for name, kind in kinds.items():
        if not isinstance(kind, str) or kind not in _NAMED:
            kinds_to_give = [known for known in _NAMED if known != EMPTY]
            raise ValueError(f"Column {name!r} cannot be of kind {kind!r}. The kinds: {', '.join(kinds_to_give)}.")
    return {
        f"x{name}" if isinstance(name, int) else name: getattr(kind, "spec", _NAMED[kind])
        for name, kind in kinds.items()
    }


def as_kinds(schema: Schema) -> dict[str, str]:
    """What `from_kinds` takes: a spec's own name, where it has one."""
    names = {spec: name for name, spec in _NAMED.items()}
    return {name: names.get(schema[name], kind) for name, kind in shown(schema).items()}


def from_json(stored: Mapping[str, Any]) -> Schema:
    schema = {name: Spec(*fields) for name, fields in stored.items()}
    for spec in schema.values():
        is_sound = spec.decimal in (None, ".", ",") and spec.day_first in (None, True, False) and 0 <= spec.width < 20
        is_sound = is_sound and isinstance(spec.length, int) and 0 <= spec.length <= LONGEST_VECTOR
        if not (is_sound and isinstance(spec.unit, str) and _NAMED[spec.kind].kind == spec.kind):
            raise ValueError("a column's spec makes no sense")
    return schema


def check_agreement(schema: Schema, other: Schema) -> None:
    """Counts add up if the kinds and units agree, however each model's files wrote their cells."""
    absent = Spec("absent")
    for name in {**schema, **other}:
        ours, theirs = schema.get(name, absent), other.get(name, absent)
        kinds = {ours.kind, theirs.kind}
        if ours.unit and theirs.unit and ours.unit != theirs.unit:
            difference = f"in {ours.unit} in one and in {theirs.unit}"
        elif ours.length and theirs.length and ours.length != theirs.length:
            difference = f"a vector of {ours.length:,} numbers in one and of {theirs.length:,}"
        elif len(kinds) > 1 and (EMPTY not in kinds or absent.kind in kinds) and kinds != {absent.kind, IGNORE}:
            difference = f"{ours.kind} in one and {theirs.kind}"
        else:
            continue
        raise ValueError(
            f"The models disagree on column {name!r}: it is {difference} in the other. "
            "Train the second with the first one's columns: columns=first.columns_, or --like FIRST."
        )
