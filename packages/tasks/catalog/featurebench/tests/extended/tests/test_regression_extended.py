"""Checks each point of TASK.md. Where it allows several answers, so do these tests."""

import inspect
import sys
from collections.abc import Callable
from itertools import combinations
from types import ModuleType, SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn
from numpy.testing import assert_allclose, assert_array_equal
from seaborn import regression, utils
from seaborn.algorithms import bootstrap

X = np.array([4.0, 1, 2, 1, 4, 2, 7, 7, 1, 2, 4, 7, 1, 2, 4, 7])
Y = np.array([9.5, 1.2, 6.1, 3.3, 7.4, 2.9, 16.0, 11.8, 0.4, 4.6, 12.1, 19.3, 2.7, 5.2, 8.8, 13.9])
Z = np.array([3.0, 8, 1, 6, 2, 9, 4, 4, 7, 0, 5, 2, 6, 3, 1, 8])
UNITS = np.array(list("aaaabbabbaabbbab"))
GRID = np.array([1.0, 2.5, 6.0])
RESAMPLING = {"n_boot": 20, "seed": 11}
MODELS = {"order": 2, "logistic": True, "robust": True, "lowess": True, "logx": True}
NEED_STATSMODELS = ["logistic", "robust", "lowess"]


def plotter(x: object = X, y: object = Y, **options: object) -> regression._RegressionPlotter:
    return regression._RegressionPlotter(x, y, **{**RESAMPLING, **options})


def established(data: object = None, **variables: object) -> regression._LinearPlotter:
    result = regression._LinearPlotter()
    result.establish_variables(data, **variables)
    return result


def line(x: np.ndarray, y: np.ndarray, grid: np.ndarray = GRID) -> np.ndarray:
    """Predicts from the least-squares line of the smallest norm."""
    intercept, slope = np.linalg.lstsq(np.stack([np.ones(len(x)), x], axis=1), y, rcond=None)[0]
    return intercept + slope * grid


def log_line(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return line(np.log(x), y, np.log(GRID))


def without(values: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    return values - line(nuisance, values, nuisance) + values.mean()


class TestInterval:
    def test_is_95_percent_by_default(self) -> None:
        assert_allclose(utils.ci(np.arange(201)), [5, 195])

    def test_has_the_given_width(self) -> None:
        assert_allclose(utils.ci(np.arange(201), which=50), [50, 150])

    def test_ignores_nan(self) -> None:
        assert_allclose(utils.ci(np.append(np.arange(201), [np.nan] * 9), 80), [20, 180])

    def test_follows_the_axis(self) -> None:
        table = np.outer(np.arange(101), [1, 2, 3])
        assert_allclose(utils.ci(table, 60, axis=0), [[20, 40, 60], [80, 160, 240]])
        assert_allclose(utils.ci(table.T, 60, axis=1), [[20, 40, 60], [80, 160, 240]])
        assert_allclose(utils.ci(table, 100), [0, 300])


class TestVariables:
    def test_strings_name_columns(self) -> None:
        frame = pd.DataFrame({"dose": X, "effect": Y})
        result = established(frame, cause="dose", anything="effect")
        assert result.data is frame
        assert_array_equal(result.cause, X)
        assert_array_equal(result.anything, Y)

    def test_a_string_needs_data(self) -> None:
        with pytest.raises(ValueError):
            established(x=X, y="effect")

    def test_lists_become_arrays_and_the_rest_stays(self) -> None:
        series = pd.Series([5, 6], index=["p", "q"], name="kept")
        result = established(x=[1, 2], y=series, z=None)
        assert isinstance(result.x, np.ndarray)
        assert result.x.tolist() == [1, 2]
        pd.testing.assert_series_equal(result.y, series)
        assert result.z is None

    def test_values_are_squeezed_unless_single(self) -> None:
        result = established(column=X[:, None], row=[[1, 2, 3]], single=[8])
        assert (result.column.shape, result.row.shape, result.single.shape) == (X.shape, (3,), (1,))

    def test_two_dimensions_are_refused(self) -> None:
        with pytest.raises(ValueError):
            established(x=X.reshape(4, 4))

    def test_dropna_removes_a_position_from_all_that_are_named(self) -> None:
        result = established(
            a=pd.Series([1, np.nan, 3, 4, 5], index=[50, 40, 30, 20, 10]),
            b=np.array(["u", "v", "w", None, "y"], dtype=object),
            c=None,
            other=[np.nan, 2, 3, 4, 5],
        )
        result.dropna("a", "b", "c")
        assert list(result.a.items()) == [(50, 1), (30, 3), (10, 5)]
        assert list(result.b) == ["u", "w", "y"]
        assert result.c is None
        assert len(result.other) == 5


class TestConstructor:
    def test_order_and_defaults_of_the_arguments(self) -> None:
        parameters = list(inspect.signature(regression._RegressionPlotter).parameters.values())
        assert [each.name for each in parameters[:2]] == ["x", "y"]
        assert " ".join(f"{each.name}={each.default}" for each in parameters[2:]) == (
            "data=None x_estimator=None x_bins=None x_ci=ci scatter=True fit_reg=True ci=95 n_boot=1000 "
            "units=None seed=None order=1 logistic=False lowess=False robust=False logx=False x_partial=None "
            "y_partial=None truncate=False dropna=True x_jitter=None y_jitter=None color=None label=None"
        )

    def test_options_become_attributes(self) -> None:
        options = {"x_estimator": np.max, "x_ci": 40, "scatter": False, "fit_reg": False, "ci": 70}
        options |= {"truncate": True, "x_jitter": 0.1, "y_jitter": 0.2, "color": "teal", "label": "trial"}
        for name, value in MODELS.items():
            given = {**options, **RESAMPLING, name: value}
            result = plotter(**given)
            assert {key: getattr(result, key) for key in given} == given
        assert callable(plotter(dropna=False).dropna)

    def test_x_ci_follows_ci(self) -> None:
        assert [plotter(ci=ci).x_ci for ci in (68, None)] == [68, None]

    def test_any_two_models_exclude_each_other(self) -> None:
        for pair in combinations(MODELS.items(), 2):
            with pytest.raises(ValueError):
                plotter(**dict(pair))

    @pytest.mark.parametrize("name", ["x", "y", "units", "x_partial", "y_partial"])
    def test_a_gap_in_any_variable_drops_the_row(self, name: str) -> None:
        frame = pd.DataFrame({"x": X, "y": Y, "units": UNITS, "x_partial": Z, "y_partial": Z})
        frame.loc[3, name] = np.nan
        result = plotter(data=frame, **{column: column for column in frame})
        assert [len(getattr(result, column)) for column in frame] == [len(X) - 1] * 5

    def test_gaps_stay_without_dropna(self) -> None:
        assert len(plotter(y=np.where(X == 4, np.nan, Y), dropna=False).y) == len(Y)

    def test_each_partial_is_regressed_out_of_its_own_variable(self) -> None:
        of_x, of_y = plotter(x_partial=Z), plotter(y_partial=Z)
        assert_allclose([of_x.x, of_x.y], [without(X, Z), Y])
        assert_allclose([of_y.x, of_y.y], [X, without(Y, Z)])

    def test_bins_leave_the_fit_alone(self) -> None:
        result = plotter(x_bins=[0, 10])
        assert_array_equal(result.x, X)
        assert_allclose(result.fit_regression(grid=GRID)[1], line(X, Y))

    def test_a_fit_needs_two_complete_rows(self) -> None:
        columns = [[np.nan, np.nan], [1, np.nan], [1.0, 2.0]]
        assert [plotter([3.0, 4.0], y).fit_reg for y in columns] == [False, False, True]


class TestPoints:
    def test_without_jitter_they_are_the_data(self) -> None:
        assert_array_equal(plotter().scatter_data, [X, Y])

    @pytest.mark.parametrize("axis", [0, 1], ids=["x", "y"])
    def test_jitter_is_uniform_and_leaves_the_data(self, axis: int) -> None:
        result = plotter(np.zeros(20_000), np.zeros(20_000), **{f"{'xy'[axis]}_jitter": 3})
        points = result.scatter_data
        assert np.abs(points[axis]).max() <= 3
        # Chance moves a quantile of this many points by about 0.02.
        assert_allclose(np.quantile(points[axis], [0.05, 0.25, 0.75, 0.95]), [-2.7, -1.5, 1.5, 2.7], atol=0.2)
        assert not np.any([points[1 - axis], result.x, result.y])


class TestEstimates:
    def test_three_lists_in_ascending_order(self) -> None:
        values, estimates, intervals = plotter(x_estimator=np.max, x_ci=None).estimate_data
        assert list(values) == [1, 2, 4, 7]
        assert list(estimates) == [3.3, 6.1, 12.1, 19.3]
        assert list(intervals) == [None] * 4

    @pytest.mark.parametrize(("given", "used"), [(None, np.mean), (np.min, np.min)], ids=["mean", "given"])
    def test_bins_group_the_estimates(self, given: Callable | None, used: Callable) -> None:
        values, estimates, _ = plotter(x_bins=[6, 1], x_estimator=given, x_ci=None).estimate_data
        assert list(values) == [1, 6]
        assert_allclose(estimates, [used(Y[X < 3]), used(Y[X > 3])])

    def test_sd_lies_around_the_estimate(self) -> None:
        intervals = plotter(x_estimator=np.max, x_ci="sd").estimate_data[2]
        groups = [Y[X == value] for value in (1, 2, 4, 7)]
        allowed = [
            [each.max() + each.std(ddof=ddof) * np.array([-1, 1]) for each in groups] for ddof in (0, 1)
        ]
        assert any(np.allclose(intervals, expected) for expected in allowed)

    @pytest.mark.parametrize("units", [None, UNITS], ids=["rows", "units"])
    def test_bootstrap_intervals(self, units: np.ndarray | None) -> None:
        intervals = plotter(x_estimator=np.median, x_ci=50, ci=99, units=units).estimate_data[2]
        for value, interval in zip((1, 2, 4, 7), intervals, strict=True):
            rows = X == value
            own_units = None if units is None else units[rows]
            samples = bootstrap(Y[rows], func=np.median, units=own_units, **RESAMPLING)
            assert_allclose(interval, np.percentile(samples, [25, 75]))


@pytest.mark.parametrize(("method", "fit"), [("fit_fast", line), ("fit_logx", log_line)], ids=["x", "logx"])
class TestLines:
    def test_without_ci(self, method: str, fit: Callable) -> None:
        predictions, samples = getattr(plotter(ci=None), method)(GRID)
        assert_allclose(predictions, fit(X, Y))
        assert samples is None

    @pytest.mark.parametrize("units", [None, UNITS], ids=["rows", "units"])
    def test_bootstrap(self, method: str, fit: Callable, units: np.ndarray | None) -> None:
        predictions, samples = getattr(plotter(units=units), method)(GRID)
        assert_allclose(predictions, fit(X, Y))
        assert_allclose(samples, bootstrap(X, Y, func=fit, units=units, **RESAMPLING))

    def test_a_constant_x_gets_the_minimum_norm(self, method: str, fit: Callable) -> None:
        x = np.full(len(Y), 3.0)
        assert_allclose(getattr(plotter(x, ci=None), method)(GRID)[0], fit(x, Y))


class TestFit:
    def test_the_default_grid(self) -> None:
        _, ax = plt.subplots()
        ax.set_xlim(-3, 12)
        for truncate, axes, ends in [(True, ax, (1, 7)), (False, ax, (-3, 12)), (False, None, (20, 30))]:
            grid, predictions, _ = plotter(truncate=truncate).fit_regression(axes, (20, 30))
            assert_allclose(grid, np.linspace(*ends, 100), atol=1e-9)
            assert_allclose(predictions, line(X, Y, grid))

    @pytest.mark.parametrize(
        ("options", "fit"),
        [
            ({}, line),
            ({"logx": True}, log_line),
            ({"order": 2}, lambda x, y: np.polyval(np.polyfit(x, y, 2), GRID)),
        ],
        ids=["linear", "logx", "polynomial"],
    )
    def test_model_and_band(self, options: dict, fit: Callable) -> None:
        grid, predictions, band = plotter(ci=60, **options).fit_regression(grid=GRID)
        assert_array_equal(grid, GRID)
        assert_allclose(predictions, fit(X, Y))
        assert_allclose(band, np.percentile(bootstrap(X, Y, func=fit, **RESAMPLING), [20, 80], axis=0))
        assert plotter(ci=None, **options).fit_regression(grid=GRID)[2] is None

    @pytest.mark.parametrize("option", NEED_STATSMODELS)
    def test_statsmodels_is_checked_at_the_call(self, option: str) -> None:
        result = plotter()
        result._check_statsmodels()
        setattr(result, option, True)
        for call in (result._check_statsmodels, result.fit_regression):
            with pytest.raises(RuntimeError, match=f"`{option}=True` requires"):
                call()


class Binomial:
    pass


def model(level: Callable[..., float]) -> Callable:
    """Makes a stand-in for a model of statsmodels, which predicts one level everywhere."""

    def make(*_data: object, **options: object) -> SimpleNamespace:
        fitted = SimpleNamespace(predict=lambda grid: np.full(len(grid), level(**options)))
        return SimpleNamespace(fit=lambda **_: fitted)

    return make


@pytest.fixture
def statsmodels(monkeypatch: pytest.MonkeyPatch) -> None:
    """Installs one module under each name by which statsmodels offers these models."""
    module = ModuleType("statsmodels")
    module.GLM = model(lambda family=None, **_: 0.25 if isinstance(family, Binomial) else -1.0)
    module.RLM = model(lambda **_: 42.0)
    module.lowess = lambda *_, **__: np.array([[1.0, 10.0], [7.0, 70.0]])
    module.Binomial, module.PerfectSeparationError = Binomial, ArithmeticError
    monkeypatch.setitem(sys.modules, "statsmodels", module)
    for name in (
        "api genmod genmod.api genmod.families genmod.families.family genmod.generalized_linear_model robust "
        "robust.robust_linear_model nonparametric nonparametric.smoothers_lowess tools tools.sm_exceptions"
    ).split():
        monkeypatch.setitem(sys.modules, f"statsmodels.{name}", module)
        setattr(module, name.rpartition(".")[2], module)
    monkeypatch.setattr(regression._RegressionPlotter, "_check_statsmodels", lambda _: None)
    monkeypatch.setattr(regression, "statsmodels", module, raising=False)


@pytest.mark.usefixtures("statsmodels")
class TestWithStatsmodels:
    @pytest.mark.parametrize(("option", "level"), [("logistic", 0.25), ("robust", 42)])
    def test_the_option_chooses_the_model(self, option: str, level: float) -> None:
        _, predictions, band = plotter(y=1.0 * (Y > 6), **{option: True}).fit_regression(grid=GRID)
        assert_allclose(predictions, np.full(3, level))
        assert_allclose(band, np.full((2, 3), level))

    def test_lowess_has_its_own_grid_and_no_band(self) -> None:
        grid, predictions, band = plotter(lowess=True).fit_regression(grid=GRID)
        assert (list(grid), list(predictions), band) == ([1, 7], [10, 70], None)


class TestBins:
    def test_values_move_to_the_nearest_centre(self) -> None:
        binned, centres = plotter().bin_predictor([0, 2.5, 9])
        assert_array_equal(centres, [0, 2.5, 9])
        assert_array_equal(binned, [{1: 0, 2: 2.5, 4: 2.5, 7: 9}[value] for value in X])

    def test_a_number_gives_evenly_spaced_percentiles(self) -> None:
        x = np.linspace(0, 100, 2001) ** 2
        binned, centres = plotter(x, x).bin_predictor(4)
        percentiles = np.sqrt(centres)
        assert len(percentiles) == 4
        assert 0 < percentiles[0] < percentiles[-1] < 100
        assert_allclose(np.diff(percentiles), np.diff(percentiles).mean(), atol=0.1)
        assert_allclose(np.abs(binned - x), np.min([np.abs(x - centre) for centre in centres], axis=0))


class TestRegressOut:
    def test_removes_the_effect_and_keeps_the_mean(self) -> None:
        assert_allclose(plotter().regress_out(Y, X), without(Y, X))

    def test_keeps_the_shape(self) -> None:
        result = plotter().regress_out(Y[:, None], Z)
        assert result.shape == (len(Y), 1)
        assert_allclose(result[:, 0], without(Y, Z))


class TestPlots:
    def test_regplot(self) -> None:
        ax = seaborn.regplot(x=X, y=Y, **RESAMPLING)
        grid, predictions = ax.lines[0].get_data()
        assert_allclose(predictions, line(X, Y, grid))
        assert_allclose(ax.collections[0].get_offsets(), np.stack([X, Y], axis=1))

    def test_lmplot(self) -> None:
        frame = pd.DataFrame({"x": X, "y": Y, "unit": UNITS})
        facets = seaborn.lmplot(frame, x="x", y="y", hue="unit", ci=None)
        for unit, drawn in zip("ab", facets.ax.lines, strict=True):
            grid, predictions = drawn.get_data()
            assert_allclose(predictions, line(X[UNITS == unit], Y[UNITS == unit], grid))

    def test_residplot(self) -> None:
        ax = seaborn.residplot(x=X, y=Y)
        assert_allclose(ax.collections[0].get_offsets()[:, 1], Y - line(X, Y, X))
