import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from model_rows import SEED
from sklearn import metrics as reference

from stratafit.models.family import NUMBER_FAMILIES, Normal, default_family
from stratafit.models.groups import Groups
from stratafit.models.metrics.classification import at_thresholds, best_threshold
from stratafit.models.metrics.figures import chosen_metric, measure, measure_groups, row_losses
from stratafit.models.metrics.grouped import Grouped
from stratafit.models.parts import Parts
from stratafit.models.predictor import Predictions
from stratafit.spec.config import Costs
from stratafit.spec.errors import InputError


def numbers(values):
    return Predictions.of(np.array(values, dtype=float)[:, None], default_family("regression"))


def classes(seed, n_classes, rows=300):
    """Rounded scores, so that many are tied."""
    rng = np.random.default_rng(10 * SEED + seed)
    task = "binary" if n_classes == 2 else "multiclass"
    scores = rng.normal(size=(rows, 1 if task == "binary" else n_classes)).round(1)
    predictions = Predictions.of(scores, default_family(task, 3), 0.4 if task == "binary" else None)
    y = (predictions.probabilities.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    return predictions, y.astype(float), task, rng.uniform(0.5, 3, rows)


@pytest.mark.parametrize("weighted", [False, True])
def test_regression_figures_agree_with_statsmodels_and_scikit_learn(weighted):
    rng = np.random.default_rng(SEED)
    x = sm.add_constant(rng.normal(size=(200, 3)))
    y = x @ [20, 1, 2, 0] + rng.normal(size=200)
    weight = rng.uniform(0.5, 3, 200) if weighted else np.ones(200)
    fit = sm.WLS(y, x, weight).fit()
    glm = sm.GLM(y, x, var_weights=weight).fit()
    given_to = {"y_true": y, "y_pred": fit.fittedvalues, "sample_weight": weight}

    figures = measure(numbers(fit.fittedvalues), y, Normal(), weight, degrees_of_freedom=4)

    assert figures.metrics == pytest.approx(
        {
            "r2": reference.r2_score(**given_to),
            "rmse": reference.root_mean_squared_error(**given_to),
            "mse": reference.mean_squared_error(**given_to),
            "mae": reference.mean_absolute_error(**given_to),
            "rmsle": reference.root_mean_squared_log_error(**given_to),
            "deviance": glm.deviance / weight.sum(),
            "bias": 0,
            "residual_deviance": glm.deviance,
            "null_deviance": glm.null_deviance,
            "mean_residual_deviance": glm.deviance / weight.sum(),
            "observations": 200,
            "aic": fit.aic,
            "null_df": 199,
            "residual_df": fit.df_resid,
        }
    )


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("poisson", sm.families.Poisson()),
        ("gamma", sm.families.Gamma(sm.families.links.Log())),
        ("tweedie", sm.families.Tweedie(var_power=1.5)),
    ],
)
def test_deviances_and_aic_follow_the_family_as_in_statsmodels(name, theirs):
    rng, family = np.random.default_rng(SEED), NUMBER_FAMILIES[name]
    x = sm.add_constant(rng.normal(size=(500, 2)))
    mean = np.exp(x @ [3, 0.5, 0])
    y = rng.poisson(mean).astype(float) if name == "poisson" else rng.gamma(20, mean / 20)
    fit = sm.GLM(y, x, theirs).fit()

    predictions = Predictions.of((x @ fit.params)[:, None], family)
    found = measure(predictions, y, family, degrees_of_freedom=3).metrics

    deviances = [found["residual_deviance"], found["null_deviance"]]
    assert deviances == pytest.approx([fit.deviance, fit.null_deviance])
    likelihood = theirs.loglike(y, fit.mu, scale=1 if name == "poisson" else fit.deviance / 500)
    assert found["aic"] == pytest.approx(6 - 2 * likelihood, rel=2e-3 * (name == "tweedie") + 1e-9)


def test_binary_deviances_agree_with_statsmodels():
    rng = np.random.default_rng(SEED)
    x = sm.add_constant(rng.normal(size=(300, 2)))
    y = (x[:, 1] + rng.logistic(size=300) > 0).astype(float)
    fit = sm.GLM(y, x, sm.families.Binomial()).fit()

    predictions = Predictions.of((x @ fit.params)[:, None], default_family("binary"), 0.5)
    found = measure(predictions, y, default_family("binary"), degrees_of_freedom=3).metrics

    names = ("residual_deviance", "null_deviance", "aic", "residual_df")
    expected = [fit.deviance, fit.null_deviance, fit.aic, fit.df_resid]
    assert [found[name] for name in names] == pytest.approx(expected)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(2, 5))
def test_class_figures_agree_with_scikit_learn(seed, n_classes):
    predictions, y, task, weight = classes(seed, n_classes)
    called = {"y_true": y, "y_pred": predictions.values, "sample_weight": weight}
    chances = predictions.probabilities[:, 1] if task == "binary" else predictions.probabilities
    average = "binary" if task == "binary" else "macro"
    auc = reference.roc_auc_score(y, chances, sample_weight=weight, multi_class="ovr")
    expected = {
        "accuracy": reference.accuracy_score(**called),
        "precision": reference.precision_score(**called, average=average),
        "recall": reference.recall_score(**called, average=average),
        "mcc": reference.matthews_corrcoef(**called),
        "auc": auc,
        "gini": 2 * auc - 1,
        "log_loss": reference.log_loss(y, chances, sample_weight=weight),
    } | {
        f"f1_{kind}": reference.f1_score(**called, average=kind)
        for kind in ("macro", "micro", "weighted")
    }

    figures = measure(predictions, y, default_family(task, n_classes), weight)

    assert {name: figures.metrics[name] for name in expected} == pytest.approx(expected)
    assert figures.confusion == reference.confusion_matrix(y, predictions.values).tolist()
    losses = row_losses("log_loss", y, predictions)
    assert np.average(losses, weights=weight) == pytest.approx(expected["log_loss"])


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(2, 4), st.integers(1, 60))
def test_groups_measured_together_equal_groups_measured_apart(seed, n_classes, size):
    predictions, y, task, weight = classes(seed, n_classes, rows=100)
    index = np.random.default_rng(10 * SEED + seed).integers(-1, size, len(y))
    family, groups = default_family(task, n_classes), Groups.of(index, size, weight)

    together = measure_groups(Parts.whole(Grouped(predictions, y, groups)), family, np.ones(size))

    for group, figures in enumerate(together):
        own = index == group
        alone = Predictions.of(
            predictions.scores[own], default_family(task, 3), 0.4 if task == "binary" else None
        )
        apart = measure(alone, y[own], family, weight[own], 1)
        assert figures.metrics == pytest.approx(apart.metrics, abs=1e-9)
        assert (figures.confusion, figures.undefined) == (apart.confusion, apart.undefined)


@pytest.mark.parametrize(
    ("predictions", "y", "task", "absent"),
    [
        (numbers([0.2, 0.3, 0.1]), [0.1, 0.1, 0.1], "regression", {"r2"}),
        (numbers([1, 2]), [-1, 3], "regression", {"rmsle"}),
        (
            Predictions.of(np.array([[-2.0], [-1.0]]), default_family("binary"), 0.5),
            [0, 0],
            "binary",
            {"precision", "recall", "f1", "auc", "gini", "mcc"},
        ),
    ],
)
def test_an_undefined_figure_is_none_with_a_reason(predictions, y, task, absent):
    figures = measure(
        predictions, np.array(y, dtype=float), default_family(task), degrees_of_freedom=1
    )
    assert {name for name, value in figures.metrics.items() if value is None} == absent
    assert figures.undefined.keys() == absent


def test_no_rows_give_no_figures():
    figures = measure(numbers([]), np.zeros(0), Normal())
    assert {name for name, value in figures.metrics.items() if value is not None} == {
        "observations"
    }


def test_figures_at_thresholds_agree_with_scikit_learn():
    predictions, y, _, weight = classes(0, 2)
    chance, cuts = predictions.probabilities[:, 1], np.array([0.2, 0.5, 0.7])
    expected = [reference.f1_score(y, chance >= cut, sample_weight=weight) for cut in cuts]
    assert at_thresholds(chance, y, weight, cuts)["f1"] == pytest.approx(expected)


def test_the_threshold_follows_the_metric_or_the_costs():
    rng = np.random.default_rng(SEED)
    chance = rng.beta(1, 4, 400_000)
    sample = chance, (rng.random(len(chance)) < chance) * 1.0, np.ones(len(chance))
    tuned = best_threshold(*sample, "f1", None)

    # For true probabilities, the best threshold is half of the best F1.
    assert tuned == pytest.approx(reference.f1_score(sample[1], chance >= tuned) / 2, abs=0.02)
    assert best_threshold(*sample, "accuracy", None) == pytest.approx(0.5, abs=0.04)
    assert best_threshold(*sample, "f1", Costs(false_positive=1, false_negative=9)) == 0.1


@pytest.mark.parametrize(
    ("metric", "task"), [("auc", "regression"), ("rmse", "binary"), ("f1", "multiclass")]
)
def test_a_metric_of_another_task_is_refused(metric, task):
    with pytest.raises(InputError, match=metric):
        chosen_metric(metric, default_family(task, 3))
