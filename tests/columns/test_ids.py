import numpy as np
import pandas as pd
import pytest

from sweetbay.columns.survey import Survey

RNG = np.random.default_rng(0)


def kind(table, name, batch=3001):
    survey = Survey({})
    for start in range(0, len(table), batch):
        survey.add({column: cells.to_numpy() for column, cells in table[start : start + batch].items()})
    return survey.schema(list(table))[name].kind


def measured(rows):
    return pd.DataFrame({"size": RNG.normal(size=rows), "colour": RNG.choice(["red", "blue"], rows)})


@pytest.mark.parametrize("written", [int, str, "M-{}".format])
@pytest.mark.parametrize(("rows", "managers"), [(1000, 450), (16_000, 3500)])
def test_an_id_that_different_rows_share_is_a_category(rows, managers, written):
    table = measured(rows).assign(MGR_ID=list(map(written, RNG.integers(managers, size=rows).tolist())))
    assert kind(table, "MGR_ID") == "category"


def test_an_id_that_repeats_only_in_copies_is_ignored_even_beside_new_row_numbers():
    table = measured(400).assign(order_id=RNG.permutation(400))
    copied = pd.concat([table, table, table[:200]]).assign(row=range(1000))
    assert kind(copied, "order_id") == "ignore"


@pytest.mark.parametrize("name", ["id", "row_id", "index", "Unnamed: 0"])
def test_row_ids_that_start_anew_in_each_part_of_a_table_are_ignored(name):
    assert kind(measured(1000).assign(**{name: np.arange(1000) % 400}), name) == "ignore"


@pytest.mark.parametrize("none", [0, np.nan])
def test_an_id_that_most_rows_lack_is_ignored(none):
    assert kind(measured(1000).assign(claim_id=[*range(1, 401), *[none] * 600]), "claim_id") == "ignore"
