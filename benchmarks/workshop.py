"""The figures that the two source texts publish, beside ours: the tables of docs/workshop.md.

Name parts to run only those (friedman, bike, reasons, residuals, clusters, robustness, iris).
"""

import sys

import _tables as tables
import numpy as np
import pandas as pd
from _common import open_data, print_table
from scipy.special import logit
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

import secondline as sl
from secondline.examples import adverse_action, missed_interaction, outlying_cluster
from secondline.examples import bike as rentals
from secondline.models import EBMRegressor, GAMINetRegressor, MonotoneNetClassifier

PUBLISHED_H = {"x1 × x4": 1.0601, "x2 × x3": 0.3775, "x0 × x1": 0.16, "x0 × x2": 0.1588, "x1 × x8": 0.0782}
PUBLISHED_PSI = {"x1": 1.11, "x4": 1.078, "x3": 0.109, "x9": 0.093, "x2": 0.074, "x8": 0.035}
PUBLISHED_PSI |= {"x0": 0.018, "x6": 0.017, "x7": 0.013, "x5": 0.007}
RESIDUAL_ROWS = 22_445
"""The degrees of freedom of the published ANOVA tables, and one."""
BLOCKS = {
    "balances": ["card_balance", "total_balance"],
    "utilization": ["accounts_over_half_used", "cards_over_half_used"],
    "delinquency": ["late_30_days", "late_60_days", "amount_past_due"],
    "recent_inquiries": ["inquiries", "card_inquiries"],
}


def accuracy(title, X, y, published):
    """The published RMSEs fit a target scaled from 0 to 1."""
    X, X_test, y, y_test = train_test_split(X, (y - y.min()) / np.ptp(y), test_size=0.2, random_state=0)
    for (name, kind), (rmse, r2) in zip(
        (("EBM", EBMRegressor), ("GAMI-Net", GAMINetRegressor)), published, strict=True
    ):
        predictions = kind(random_state=0).fit(X, y).predict(X_test)
        yield title, name, r2, r2_score(y_test, predictions), rmse, root_mean_squared_error(y_test, predictions)


def friedman():
    X, y = tables.friedman()
    published = (0.0284, 0.9739), (0.0058, 0.9989)
    targets = {"scikit-learn's formula": y, "The printed formula": y + 10 * X["x3"] + 5 * X["x4"]}
    lines = (line for title, target in targets.items() for line in accuracy(title, X, target, published))
    print_table(["Friedman 1", "Model", "Published R²", "Ours", "Published RMSE", "Ours"], lines)


def bike():
    X, y = tables.bike()
    published = (0.0825, 0.8058), (0.0595, 0.8989)
    inputs = {"All twelve inputs": X, "Without year and month": X.drop(columns=["yr", "mnth"])}
    lines = (line for title, each in inputs.items() for line in accuracy(title, each, y, published))
    print_table(["Bike sharing", "Model", "Published R²", "Ours", "Published RMSE", "Ours"], lines)


def reasons():
    rng = np.random.default_rng(0)
    accounts, risk = adverse_action.simulate(adverse_action.ACCOUNTS, rng)
    y, train, test = rng.binomial(1, risk), slice(40_000), slice(45_000, None)
    free = MonotoneNetClassifier(hidden=(23, 35, 15), random_state=0)
    monotone = MonotoneNetClassifier(hidden=(35, 15, 5), monotone=adverse_action.MONOTONE, random_state=0)
    lines = []
    for name, network, published in (("Free", free, (0.81, 0.787)), ("Monotone", monotone, (0.807, 0.797))):
        chances = network.fit(accounts[train], y[train]).predict_proba(accounts)[:, 1]
        ours = [roc_auc_score(y[rows], chances[rows]) for rows in (train, test)]
        lines.append([name, published[0], ours[0], published[1], ours[1]])
    lines.append(["The true risk", "", roc_auc_score(y[train], risk[train]), "", roc_auc_score(y[test], risk[test])])
    print_table(["Network", "Published training AUC", "Ours", "Published test AUC", "Ours"], lines)

    # The accounts whose risks are nearest to those of the published reference and the two declined applicants.
    reference, *declined = (np.abs(chances - target).argmin() for target in (0.016, 0.294, 0.858))
    singly, jointly = (
        sl.baseline_shap(monotone, accounts.iloc[declined], accounts.iloc[[reference]], groups=each).sum(axis=1)
        for each in (None, BLOCKS)
    )
    gaps = logit(chances[declined]) - logit(chances[reference])
    lines = zip(chances[declined], (3.241, 5.914), gaps, singly, jointly, strict=True)
    print_table(["Risk", "Published gap in log-odds", "Ours", "Sum over features", "Sum over groups"], lines)


def residuals():
    rng = np.random.default_rng(0)
    train, test = (missed_interaction.simulate(rows, rng) for rows in (RESIDUAL_ROWS, RESIDUAL_ROWS))
    forest = RandomForestRegressor(60, max_depth=12, min_samples_leaf=5, max_features=0.5, random_state=0)
    case = sl.Case(forest.fit(train.drop(columns="y"), train["y"]), test=test, target="y")
    outcome = sl.examine(case, *(f"residuals.{name}" for name in ("causes", "booster", "tree", "largest")))
    found = {name: table for result in outcome.results.values() for name, table in result.tables.items()}
    pairs = found["interactions"][:5]
    ours = zip(pairs["feature_a"] + " × " + pairs["feature_b"], pairs["h_unscaled"], strict=True)
    print_table(
        ["Published pair", "H", "Our pair", "H"], ([*a, *b] for a, b in zip(PUBLISHED_H.items(), ours, strict=True))
    )
    left = test["y"] - case.predictions["test"]
    truths = ([pair, (left * test[pair.split(" × ")].prod(axis=1)).mean()] for pair in list(PUBLISHED_H)[:4])
    print_table(["Product", "Its coefficient in our forest's residuals"], truths)
    psi = found["psi"].set_index("feature")["psi"]
    print_table(["Feature", "Published PSI", "Ours"], ([name, each, psi[name]] for name, each in PUBLISHED_PSI.items()))
    print_table(found["leaves"].columns[:5], found["leaves"].iloc[:2, :5].to_numpy())
    print_table(found["anova"].columns, found["anova"].to_numpy())
    causes = ([each.kind, each.severity, ", ".join(each.features)] for each in outcome.findings if each.alleges)
    print_table(["Finding", "Severity", "Features"], causes)


def clusters():
    rng = np.random.default_rng(0)
    train, test = (outlying_cluster.clustered_rows(rows, rng) for rows in (9000, 3000))
    model = XGBRegressor(n_estimators=300, max_depth=3, learning_rate=0.08, random_state=0)
    case = sl.Case(
        model.fit(train.drop(columns="y"), train["y"]), train=train, test=test, target="y", benchmarks=["ffnn"]
    )
    check = "generalization.clusters"
    found = sl.examine(case, check, checks={check: {"clusters": 6}}).results[check].tables
    table = found["by_model"].merge(found["hold_outs"][["held_out", "marked_by"]])
    table = table[["held_out", "marked_by", "model", "random_hold_out", "unseen"]]
    print_table(["Held out", "Marked by", "Model", "MSE of a random hold-out", "Of the cluster"], table.to_numpy())
    print("Published, for XGBoost and the network: 1.503 and 1.186 between clusters, 28.39 and 5.773 beyond them.\n")


def robustness():
    hours = pd.read_csv(open_data("bike_sharing_hour.csv.gz"))
    train, test = train_test_split(hours[rentals.INPUTS].assign(y=np.log(hours["cnt"])), test_size=0.25, random_state=0)
    X, y, loose = train[rentals.INPUTS], train["y"], rentals.MODELS["overfitted"]
    # The published settings are unknown, so one more model stops at the published training MSE.
    errors = XGBRegressor(**loose).fit(X, y, eval_set=[(X, y)], verbose=False).evals_result()["validation_0"]["rmse"]
    stopped = loose | {"n_estimators": 1 + int(np.abs(np.square(errors) - 0.066).argmin())}

    def ours(parameters):
        model = XGBRegressor(random_state=0, **parameters).fit(X, y)
        case = sl.Case(model, train=train, test=test, target="y")
        settings = {"robustness.perturbation": {"budgets": []}}
        outcome = sl.examine(case, "gdf.total", "robustness.instability", checks=settings)
        figures = outcome.results["gdf.total"].tables["models"].iloc[0]
        by_temperature = sl.perturbation_stability(model, test[rentals.INPUTS], features="temp").mean()
        alleged = ", ".join(each.kind for each in outcome.findings if each.alleges) or "none"
        return *figures[["train_loss", "test_loss", "gap", "arppv", "gdf"]], by_temperature, alleged

    def lines():
        yield "Tuned, published", 0.117, 0.186, 0.069, 0.56, 1674, "", ""
        yield "Tuned, ours", *ours(rentals.MODELS["tuned"])
        yield "Overfitted, published", 0.066, 0.204, 0.138, 0.79, 3552, "", ""
        yield f"Overfitted, ours, {stopped['n_estimators']} trees", *ours(stopped)
        yield f"Overfitted, ours, {loose['n_estimators']} trees", *ours(loose)

    print_table(["Model", "Train MSE", "Test MSE", "Gap", "ArPPV", "GDF", "ArPPV, temperature", "Alleged"], lines())


def iris():
    X, y = load_iris(return_X_y=True, as_frame=True)
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y)
    for label, name in enumerate(("setosa", "versicolor")):
        rules = sl.tree_rules(tree, X, label=label).query("value == 1")
        print_table([f"Rules for {name}", "Rows"], rules[["rule", "rows"]].to_numpy())


if __name__ == "__main__":
    parts = [friedman, bike, reasons, residuals, clusters, robustness, iris]
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()
