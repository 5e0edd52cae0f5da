"""`describe`, against pandas' groupby and sums written out."""

import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from kmeans import KMeans, describe

LABELS = [0, 0, 0, 1, 1, 1]


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


def flat(description):
    return " ".join(str(description).split())


def mixed():
    return {
        "spend": [1.0, None, 3.0, 10.0, 20.0, 30.0],
        "member": [True, True, None, False, False, True],
        "city": ["Oslo", "Oslo", "Rome", None, "Lima", "Lima"],
        "joined": [dt.datetime(2020, 1, day) if day else None for day in (1, 3, 0, 10, 20, 30)],
        "wait": [dt.timedelta(hours=hours) for hours in (1, 2, 3, 48, 48, 48)],
        "rate": [0.1] * 6,
    }


def test_the_whole_page(frame):
    assert str(describe(frame(mixed()), LABELS)).splitlines() == [
        "cluster           0           1         all",
        "size              3           3           6",
        "share           50%         50%        100%",
        "spend           2.0        20.0        12.8",
        "member          67%         33%         50%",
        "city       Oslo 67%    Lima 67%    Oslo 33%",
        "joined   2020-01-02  2020-01-20  2020-01-12",
        "wait          2.0 h    2.0 days    1.0 days",
        "rate            0.1         0.1         0.1",
        "",
        "What sets each apart from the other clusters",
        "  0: short wait (-2.0 sd), city = Oslo (67%), early joined (-1.7 sd)",
        "  1: long wait (+2.0 sd), city = Lima (67%), late joined (+1.7 sd)",
        "",
        "Missing or infinite values: spend (1), member (1), city (1), joined (1).",
    ]


def test_numbers_come_in_the_caller_s_kind_of_frame(frame):
    description = pickle.loads(pickle.dumps(describe(frame(mixed()), LABELS)))
    profile, contrasts = description.to_frame(), description.contrasts()
    assert type(profile) is type(contrasts) is frame
    assert list(profile.columns) == ["cluster", "size", "share", *mixed()]
    assert list(profile["city"]) == ["Oslo", "Lima"]
    assert list(profile["joined"]) == [dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 20)]
    assert list(profile["wait"]) == [dt.timedelta(hours=2), dt.timedelta(hours=48)]
    assert [contrasts[name][7] for name in ("cluster", "column", "category")] == [1, "city", "Lima"]
    assert contrasts["effect"][7] == pytest.approx(2 * np.arcsin(np.sqrt(2 / 3)))  # against none
    assert "rate" not in description.distinctive[0]


def test_means_and_effects_equal_the_reference():
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 4, 500)
    table = pd.DataFrame(rng.normal(labels[:, None] * [1, 0, -3]), index=rng.permutation(500))
    table = table.mask(rng.random(table.shape) < 0.1)
    before = table.copy()
    description = describe(table, labels)
    pd.testing.assert_frame_equal(table, before)

    profile = description.to_frame().set_index("cluster")
    assert profile.index.tolist() == [0, 1, 2, 3, -1]
    np.testing.assert_allclose(profile[[0, 1, 2]].sort_index(), table.groupby(labels).mean())
    assert profile["size"].to_dict() == pd.Series(labels).value_counts().to_dict()
    for row in description.contrasts().query("category != '(missing)'").itertuples():
        x = table[row.column]
        gap = x[labels == row.cluster].mean() - x[(labels != row.cluster) & (labels >= 0)].mean()
        assert row.effect == pytest.approx(gap / x[labels >= 0].std(ddof=0))
    assert description.distinctive[3] == [2, 0]
    assert flat(description).startswith("cluster 0 1 2 3 outliers all")


def test_a_weight_is_so_many_copies_of_the_row():
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(3, size=200), rng.integers(4, size=200)
    table = pd.DataFrame({"x": rng.normal(labels), "kind": rng.choice(list("abcd"), 200)})
    table.loc[weights == 0, "x"] = 1e300
    weighted = describe(table, labels, weights)
    copied = describe(table.loc[table.index.repeat(weights)], labels.repeat(weights))
    pd.testing.assert_frame_equal(weighted.contrasts(), copied.contrasts())
    pd.testing.assert_frame_equal(*(d.to_frame().drop(columns="size") for d in (weighted, copied)))


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1.7e12)])
def test_units_and_offsets_change_no_effect(factor, offset):
    x = np.array([1.0, 2, 3, 11, 12, 13])
    description = describe(x * factor + offset, LABELS)
    assert description.contrasts()["effect"] == pytest.approx(np.array([-10, 10]) / x.std())
    assert len(set(str(description).splitlines()[3].split()[1:])) == 3  # the print tells them apart


def test_constants_and_names_set_nothing_apart(frame):
    labels = np.arange(3000) % 7 // 3
    table = frame({"rate": np.full(3000, 0.1), "id": [f"n{j}" for j in range(3000)]})
    description = describe(table, labels, np.random.default_rng(0).random(3000))
    assert not description.contrasts()["effect"].to_numpy().any()
    assert "2: no single column" in str(description)


def test_the_distinctive_category_need_not_be_the_commonest():
    kinds = ["plain"] * 6 + ["gold"] * 4 + ["plain"] * 10
    text = flat(describe(pd.Series(kinds, name="card"), [0] * 10 + [1] * 10))
    assert "card plain 60% plain 100%" in text
    assert "0: card = gold (40%)" in text


def test_a_dominant_scale_is_pointed_out():
    wine = load_wine(as_frame=True).data
    raw, scaled = (KMeans(3, random_state=0).fit_predict(X) for X in (wine, scale(wine)))
    assert describe(wine, raw).dominant_column == "proline"
    assert "99.8% of the variance" in flat(describe(wine, raw))
    assert "scale the columns" in flat(describe(wine, raw))
    assert "does not decide these clusters" in flat(describe(wine, scaled))
    assert describe(scale(wine), scaled).dominant_column is None


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([1, None, 3], dtype="Int64"), 2),
        (pd.Series([True, None, False], dtype="boolean"), 1 / 3),
        (pd.Series([7, 7, 9], dtype="category"), 7),
        (pd.Series([Decimal(1), None, Decimal(2)]), 1.5),
        (pd.Series(["a", 1, 1]), 1),
        (pd.Series([1, np.inf, 3]), 2),
        (pd.Series([dt.date(2020, 1, 1), None, dt.date(2020, 1, 3)]), dt.datetime(2020, 1, 2)),
        (pd.Series(pd.date_range("2020", periods=3, tz="+09:00")), dt.datetime(2020, 1, 2)),
        (pl.Series([1, float("nan"), 3], dtype=pl.Float32), 2),
        (pl.Series([Decimal(1), None, Decimal(2)]), 1.5),
        (pl.Series(["b", None, "b"], dtype=pl.Enum(["a", "b"])), "b"),
        (pl.Series([dt.date(2020, 1, 1), None, dt.date(2020, 1, 3)]), dt.datetime(2020, 1, 2)),
        (pl.Series([dt.time(1), dt.time(2), dt.time(2)]), dt.time(2)),
        (np.ma.masked_equal([1, 99, 3], 99), 2),
        (np.array(["a", "b", "b"]), "b"),
        (np.array([(1, "a"), (2, "b"), (6, "b")], [("x0", int), ("s", "U1")]), 3),
        ([[1, "a"], [None, "b"], [3, "b"]], 2),
        ([[1, "a"], [2, "b"], [6, "b"]], 3),
    ],
)
def test_kinds_of_column(column, expected):
    description = describe(column, [0, 0, 0])
    assert description.to_frame()["x0"][0] == expected
    assert flat(description).startswith("cluster 0 all size 3 3 share 100% 100% x0")


def test_columns_with_nothing_to_say(frame):
    table = frame(
        {
            "void": [None] * 6,
            "half": [None] * 3 + [1.0, 2.0, 3.0],
            "word": [None] * 3 + ["a"] * 3,
            "day": [None] * 3 + [dt.datetime(2020, 1, 1)] * 3,
            "tags": [[1], [2, 3]] * 3,
        }
    )
    description = describe(table, LABELS)
    assert "void - - - half - 2.00 2.00 word - a 100% a 50% day - 2020-01-01" in flat(description)
    assert "nested values are left out: tags." in flat(description)
    assert description.distinctive == {0: ["half", "word", "day"], 1: ["word"]}
    assert list(description.to_frame()["word"])[1] == "a"


def test_text_labels_and_names_that_collide(frame):
    table = frame({"size": [1, 2, 6], "cluster": ["b", "a", "b"]})
    profile = describe(table, table["cluster"]).to_frame()
    assert list(profile["cluster_"]) == ["a", "b"]
    assert (list(profile["size_"]), list(profile["size"])) == ([1, 2], [2, 3.5])


def test_the_table_may_be_passed_by_name():
    assert describe(table=[1, 3], labels=[0, 0]).to_frame()["x0"].tolist() == [2]


def test_only_outliers():
    assert describe([[1, 2], [3, 400]], [-1, -1]).distinctive == {-1: []}


def test_a_large_table_prints_what_tells_most():
    rng = np.random.default_rng(0)
    labels = rng.integers(30, size=3000)
    X = rng.normal(1e6, 1, (3000, 200))
    X[:, 150] += 9 * (labels == np.bincount(labels).argmax())
    description = describe(X, labels)
    assert "high x150" in str(description)
    assert "the 10 largest of 30 clusters and the 20 most telling of 200" in flat(description)
    assert max(map(len, str(description).splitlines())) <= 100
    assert description.to_frame().shape == (30,)
    assert description.contrasts().shape == (6000,)


@pytest.mark.parametrize(("usual", "rare"), [("a", "c"), (False, True), (1.0, 9.0)])
def test_gaps_set_a_cluster_apart_and_its_few_values_do_not(frame, usual, rare):
    table = frame({"plan": [usual] * 300 + [rare] * 2 + [None] * 298})
    description = describe(table, np.repeat([0, 1], 300))
    assert "1: plan missing (99.3%)" in flat(description)
    assert "<li>1: plan missing (99.3%)</li>" in description._repr_html_()
    contrasts = description.contrasts()
    assert contrasts["category"][1] == "(missing)"
    assert contrasts["effect"][1] == pytest.approx(2 * np.arcsin(np.sqrt(298 / 300)))
    assert description.distinctive[0] == (["plan"] if usual == "a" else [])


def test_shares_count_the_gaps_by_weight():
    table = pd.DataFrame({"plan": ["c", None, None], "member": [True, None, False]})
    text = flat(describe(table, [0, 0, 0], [1, 2, 1]))
    assert "plan c 25% c 25% member 25% 25%" in text


def test_a_description_pickled_without_gaps_prints():
    description = describe([1, 2, 3, 7, 8, 9], LABELS)
    expected = str(description)
    del description._gap_shares
    assert str(pickle.loads(pickle.dumps(description))) == expected


@pytest.mark.parametrize("code", ["\x1b[2J", "\x9b2J", "\x07", "\x08", "\u202e"])
def test_control_codes_are_shown_as_text(code):
    table = pd.DataFrame({f"a{code}": [f"b{code}"] * 3 + ["é", "é", None], f"c{code}": [[1]] * 6})
    description = describe(table, [f"d{code}"] * 3 + ["e"] * 3)
    for text in (str(description), description._repr_html_()):
        assert code[0] not in text
        assert all(letter + ascii(code)[1:-1] in text for letter in "abcd")
        assert "é" in text
    assert description.to_frame()[f"a{code}"][0] == f"b{code}"


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]", "M8[s]", "M8[h]", "m8[s]"])
def test_times_as_labels_stay_times(kind, dtype):
    labels = np.array([-1, 10**6]).astype(dtype)
    description = describe(kind([1.0, 2.0]), labels)
    for result in (description.to_frame(), description.contrasts()):
        assert np.array_equal(result["cluster"], labels)
    assert not any(type(key) is int for key in description.distinctive)
    assert np.array_equal(np.array(list(description.distinctive), dtype), labels)
    assert "outliers" not in str(description)


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame, pl.DataFrame])
def test_labels_of_variable_width_text_or_with_outliers(kind):
    # NumPy 1 has no StringDType.
    labels = np.array(["b", "a"], getattr(np.dtypes, "StringDType", np.dtypes.ObjectDType)())
    assert list(describe(kind([1.0, 2.0]), labels).to_frame()["cluster"]) == ["a", "b"]
    assert list(describe(labels, [0, 1]).to_frame()["x0"]) == ["b", "a"]
    mixed = describe(kind([1.0, 2.0]), [-1, "a"])
    assert list(mixed.distinctive) == ["a", -1]
    assert list(map(str, mixed.to_frame()["cluster"])) == ["a", "-1"]


def test_labels_keep_their_time_zone(frame):
    days = [dt.datetime(2020, 1, day, tzinfo=dt.UTC) for day in (1, 2)]
    table = frame({"x": [1, 2], "day": days})
    assert list(describe(table, table["day"]).to_frame()["cluster"]) == days


def test_categories_of_nanosecond_dates_stay_dates():
    days = pd.Series(np.array(["2020-01-02"] * 2, "M8[ns]"), dtype="category")
    assert describe(days, [0, 0]).to_frame()["x0"][0] == pd.Timestamp("2020-01-02")


def test_html_is_escaped():
    html = describe(pd.DataFrame({"<i>": ["<u>"] * 3 + ["b"] * 3}), LABELS)._repr_html_()
    assert "<th>&lt;i&gt;</th><td>&lt;u&gt; 100%</td>" in html
    assert "<i>" not in html


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], [0, 1]), "each of the 3 rows"),
        (([1, 2], KMeans()), "Got KMeans"),
        (([1, 2], [0, np.nan]), "missing value at row 1"),
        (([1, 2], pd.Series([pd.NA, "a"], dtype="string")), "missing value at row 0"),
        (([1, 2], np.ma.masked_equal([0, 9], 9)), "missing value at row 1"),
        (([1, 2], [0, 1], [1, -1]), "Negative"),
        ((pd.DataFrame({"a": []}), []), "empty"),
        ((np.zeros((2, 2, 2)), [0, 1]), "3 dimensions"),
        ((sp.eye(2), [0, 1]), "sparse"),
        ((pl.LazyFrame({"a": [1]}), [0]), "Collect"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        describe(*arguments)
