"""Counting on Dask: count each partition, merge in a tree, and tune on the sample. It needs `sweetbay[cluster]`."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns.conventions import Hints
from sweetbay.columns.conversion import Converter
from sweetbay.columns.survey import CELLS_TO_JUDGE
from sweetbay.columns.tables import as_table, without_label
from sweetbay.compute.allocation import reusing_memory
from sweetbay.compute.threads import thread_count
from sweetbay.model import schema
from sweetbay.model.counts import Counts, Snapshot
from sweetbay.model.model import Model
from sweetbay.model.second_pass import SecondPass, met_the_same_rows
from sweetbay.model.settling import Examples
from sweetbay.model.tuning.sample import Sample, Sampler
from sweetbay.model.tuning.tuner import HeldOutScores

if TYPE_CHECKING:
    from sweetbay.estimators.classifier import Classifier

_FAN_IN = 8
_BATCHES_IN_A_TASK = 4


class _Counted(NamedTuple):
    """Plain arrays that no task changes, so any task can run again when a worker dies."""

    snapshot: Snapshot
    sample: Sample


def fit(model: "Classifier", data: Any, label: str) -> "Classifier":
    """Fit `model` to a Dask data frame on the current client, and return it. `label` names a column."""
    dask, fresh = _dask(), model._new_model()
    partitions = _partitions(data)
    without_label(data._meta, label)
    heads = (dask.delayed(_head)(partition).compute() for partition in partitions)
    fresh.settle(Examples(*without_label(head, label)) for head in heads)
    inferred = _Opaque(fresh.counts.schema.keys() - fresh.settings.columns.keys())
    tasks = [dask.delayed(_count_frame)(partition, label, _settled(fresh), inferred) for partition in partitions]

    def second_pass(joint: Counts, sample: Sample) -> bool:
        empty = _Opaque(joint.snapshot())
        again = [dask.delayed(_count_again)(part, label, _settled(fresh), inferred, empty) for part in partitions]
        for snapshot in _in_a_tree(again, _merge_joint, _settled(fresh)):
            joint.merge(snapshot)
        return met_the_same_rows(joint, fresh.counts, sample)

    _finish(fresh, _in_a_tree(tasks, _merge, _settled(fresh)), second_pass)
    model._model = fresh
    return model


def predict(model: "Classifier", data: Any) -> Any:
    """A lazy Dask series with each row's label, or its list of labels."""
    dask, fitted = _dask(), model._fitted()
    _partitions(data)
    schema.match(as_table(data._meta), fitted.counts.schema, fitted.named)
    meta = _predict(data._meta, fitted)
    return data.map_partitions(_predict, dask.delayed(fitted, traverse=False), meta=meta)


def fit_stream(model: Model, batches: Iterable[Examples], threads: int) -> tuple[Sample, HeldOutScores]:
    """`Model.fit`, for batches that are read here. They go in rounds, so the scheduler never holds them all.

    Combinations are counted here too, because sending the rows again would take longer.
    """
    dask, stream = _dask(), model.settle(batches)
    groups = iter(lambda: list(islice(stream, _BATCHES_IN_A_TASK)), [])

    def rounds() -> Iterator[_Counted]:
        while tasks := [dask.delayed(_count)(_Opaque(group), _settled(model)) for group in islice(groups, 2 * threads)]:
            yield from _in_a_tree(tasks, _merge, _settled(model))

    return _finish(model, rounds(), model.second_pass_over(batches))


@contextmanager
def connected(address: str) -> Iterator[int]:
    """Make a client the current one, and give its number of threads. "local" starts a process for each core."""
    dask = _dask()
    from distributed import Client, LocalCluster

    quiet = {"distributed.admin.large-graph-warning-threshold": "100 GB"}
    with dask.config.set(quiet), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Port 8787")  # Any port will do for the status page of a local scheduler.
        if address != "local":
            with Client(address, timeout=15) as client:
                if not (threads := sum(client.nthreads().values())):
                    raise ValueError(f"The cluster at {address} has no workers.")
                yield threads
            return
        options = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "env": {"NUMBA_NUM_THREADS": "1"},
            "silence_logs": 50,
        }
        with (
            LocalCluster(n_workers=thread_count(), threads_per_worker=1, processes=True, **options) as local,
            Client(local),
        ):
            yield len(local.workers)


class _Opaque:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _dask() -> Any:
    try:
        import dask
        import distributed  # noqa: F401
    except ImportError:
        raise ImportError('Clusters need Dask. In Sweetbay\'s folder, run: pip install ".[cluster]"') from None
    return dask


def _partitions(data: Any) -> list[Any]:
    if not (hasattr(data, "to_delayed") and hasattr(data, "columns")):
        raise TypeError(
            f"Expected a Dask data frame, got a {type(data).__name__}. For data in memory, use the model itself."
        )
    return data.to_delayed()


def _settled(model: Model) -> _Opaque:
    return _Opaque(model.settings._replace(columns=dict(model.counts.schema), priors=None))


def _head(frame: Any) -> Any:
    return frame.head(CELLS_TO_JUDGE)


def _examples(frame: Any, label: str, settings: _Opaque, inferred: _Opaque) -> Examples:
    """A partition is read as the rows that settled the schema were, and may not contradict them."""
    table, labels = without_label(frame, label)
    converter = Converter(dict(settings.value.columns), {}, Hints(doubtful_marks=".,"), inferred.value)
    columns = converter.convert_later(table.columns, np.arange(table.rows) + 1)
    return Examples(table._replace(columns=columns), labels)


def _count_frame(frame: Any, label: str, settings: _Opaque, inferred: _Opaque) -> _Counted | None:
    return _count(_Opaque([_examples(frame, label, settings, inferred)]), settings)


@reusing_memory()
def _count_again(frame: Any, label: str, settings: _Opaque, inferred: _Opaque, empty: _Opaque) -> Snapshot:
    """The counts of the combinations alone."""
    model, joint = _for_combinations(settings, empty.value)
    if len(frame):
        model.count_again(joint, _examples(frame, label, settings, inferred))
    return joint.snapshot()


@reusing_memory()
def _merge_joint(settings: _Opaque, *parts: Snapshot) -> Snapshot:
    _, joint = _for_combinations(settings, parts[0])
    for part in parts:
        joint.merge(part)
    return joint.snapshot()


def _for_combinations(settings: _Opaque, like: Snapshot) -> tuple[Model, Counts]:
    """A model that reads the rows, and empty counts of the same combinations."""
    model = Model(settings.value)
    model.counts.admit(settings.value.columns, like.classes)
    return model, model.counts.for_combinations(like.combinations)


@reusing_memory()
def _count(batches: _Opaque, settings: _Opaque) -> _Counted | None:
    model, sampler = Model(settings.value), Sampler()
    for examples in batches.value:
        if as_table(examples.X).rows:
            sampler.add_batch(model.count(examples))
    return _Counted(model.counts.snapshot(), sampler.result()) if model.counts.rows.any() else None


def _add_up(model: Model, parts: Iterable[_Counted | None]) -> Sample:
    sampler = Sampler()
    for part in filter(None, parts):
        model.absorb(part.snapshot)
        sampler.add(part.sample)
    return sampler.result()


@reusing_memory()
def _merge(settings: _Opaque, *parts: _Counted | None) -> _Counted | None:
    if not any(parts):
        return None
    model = Model(settings.value)
    sample = _add_up(model, parts)
    return _Counted(model.counts.snapshot(), sample)


def _in_a_tree(tasks: Sequence[Any], merge: Callable[..., Any], settings: _Opaque) -> Any:
    """Merge down to two parts. The caller merges those, as it has to build the model anyway."""
    dask = _dask()
    while len(tasks) > 2:
        count = max(ceil(len(tasks) / _FAN_IN), 2)
        groups = [tasks[first::count] for first in range(count)]
        tasks = [dask.delayed(merge)(settings, *group) if len(group) > 1 else group[0] for group in groups]
    return dask.compute(*tasks)


def _finish(model: Model, parts: Iterable[_Counted | None], again: SecondPass | None) -> tuple[Sample, HeldOutScores]:
    sample = _add_up(model, parts)
    return sample, model.tune_on(sample, again)


@reusing_memory()
def _predict(frame: Any, model: Model) -> Any:
    import pandas as pd

    if model.several_labels:
        lists = (
            model.label_sets(frame).as_arrow() if len(frame) else pa.array([], pa.list_(pa.array(model.classes).type))
        )
        return pd.Series(pd.arrays.ArrowExtensionArray(lists), frame.index, name="prediction")
    labels = model.predict(frame) if len(frame) else model.classes[:0]
    return pd.Series(labels, frame.index, name="prediction")
