"""Prints scikit-learn's own figure for models fitted to the data sets that it bundles."""

import json

from sklearn import datasets, metrics
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier


def halves(load, model):
    x, y = load(return_X_y=True)
    return model.fit(x[::2], y[::2]), x[1::2], y[1::2]


def case(name, of, expected, answers, figure):
    print(json.dumps({"name": name, "of": of, "expected": expected.tolist(), "answers": answers.tolist(), "figure": figure}))


# Five neighbours give six probabilities, so most are tied, and some are exactly 0 or 1.
for model in (GaussianNB(), KNeighborsClassifier()):
    name = type(model).__name__
    fitted, x, y = halves(datasets.load_breast_cancer, model)
    p = fitted.predict_proba(x)[:, 1]
    case(f"breast cancer, {name}", "auc", y, p, metrics.roc_auc_score(y, p))
    case(f"breast cancer, {name}", "log_loss", y, p, metrics.log_loss(y, p))
    for load in (datasets.load_digits, datasets.load_wine):
        fitted, x, y = halves(load, model)
        labels, p = fitted.predict(x), fitted.predict_proba(x)
        case(f"{load.__name__}, {name}", "macro_f1", y, labels, metrics.f1_score(y, labels, average="macro"))
        case(f"{load.__name__}, {name}", "log_loss", y, p, metrics.log_loss(y, p))

fitted, x, y = halves(datasets.load_diabetes, LinearRegression())
values = fitted.predict(x)
case("diabetes", "rmse", y, values, metrics.mean_squared_error(y, values) ** 0.5)
case("diabetes", "mae", y, values, metrics.mean_absolute_error(y, values))
