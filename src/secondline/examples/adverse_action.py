"""Reasons for declines from a monotone network and a free one, on 50,000 simulated credit accounts.

The study follows the adverse-action illustration in Nair and Bhattacharyya's Workshop on Machine Learning and
Application (2023). That gives no data, so the distributions and the true risk here are this project's own.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from scipy.stats import poisson

from secondline.examples._files import write_study
from secondline.models import MonotoneNetClassifier

ACCOUNTS, TRAINING_SHARE, APPLICANTS = 50_000, 0.8, 1_000
MONOTONE = {
    "credit_age": "decreasing",
    "late_30_days": "increasing",
    "late_60_days": "increasing",
    "amount_past_due": "increasing",
    "inquiries": "increasing",
    "card_inquiries": "increasing",
}

PLAN = """\
# {about}
#   secondline reasons {file}.yaml --applicants applicants.csv --out reasons.csv
# Add --by-feature to rank the ten predictors instead of their groups.
name: adverse-action-{file}
data:
  train: train.csv
  test: test.csv
  target: defaulted
model:
  path: {file}.joblib
  monotone:
{monotone}
  feature_groups:
    balances: [card_balance, total_balance]
    utilization: [accounts_over_half_used, cards_over_half_used]
    delinquency: [late_30_days, late_60_days, amount_past_due]
    recent_inquiries: [inquiries, card_inquiries]
decision:
  threshold: 0.25
  reference: accepted
  identifier: application
  reasons:
    balances: {{code: B0, wording: Amount owed}}
    card_balance: {{code: B1, wording: Amount owed on credit cards}}
    total_balance: {{code: B2, wording: Amount owed on all accounts}}
    credit_age: {{code: H0, wording: Length of credit history}}
    utilization: {{code: U0, wording: Use of available credit}}
    accounts_over_half_used: {{code: U1, wording: Share of accounts with over half the limit used}}
    cards_over_half_used: {{code: U2, wording: Share of cards with over half the limit used}}
    delinquency: {{code: D0, wording: Late or overdue payments}}
    late_30_days: {{code: D1, wording: Accounts 30 days late in the last 12 months}}
    late_60_days: {{code: D2, wording: Accounts 60 days late in the last 6 months}}
    amount_past_due: {{code: D3, wording: Amount now overdue}}
    recent_inquiries: {{code: Q0, wording: Number of recent credit inquiries}}
    inquiries: {{code: Q1, wording: Credit inquiries in the last 12 months}}
    card_inquiries: {{code: Q2, wording: Card inquiries in the last 24 months}}
benchmarks: [linear, ffnn]
stages: [performance, explanation, consistency, adverse_action]
checks:
  consistency.leaders:
    expected: [credit_age, delinquency]
  consistency.scenarios:
    what_if:
      - {{name: One more late payment, add: {{late_30_days: 1}}, expect: increase}}
      - {{name: Two more years of history, add: {{credit_age: 24}}, expect: decrease}}
"""


def simulate(rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten predictors in five blocks, each driven by one latent factor, and the true probability of default."""
    shared = rng.standard_normal(rows)
    debt, youth, usage, distress, seeking = 0.35 * shared + 0.937 * rng.standard_normal((5, rows))

    def around(factor: np.ndarray) -> np.ndarray:
        return 0.9 * factor + 0.436 * rng.standard_normal(rows)

    def count(factor: np.ndarray, mean: float) -> np.ndarray:
        return poisson.ppf(ndtr(around(factor)), mean * rng.gamma(2, 0.5, rows)).astype(int)

    card, total, late = around(debt), around(debt), count(distress, 0.3)
    accounts = pd.DataFrame(
        {
            "card_balance": np.exp(7.8 + 0.7 * card).round(-1),
            "credit_age": np.exp(4.6 - 0.55 * youth).round().astype(int),
            "accounts_over_half_used": expit(0.9 * around(usage)).round(2),
            "total_balance": np.exp(10.2 + 0.8 * total).round(-2),
            "cards_over_half_used": expit(1.1 * around(usage)).round(2),
            "late_30_days": late,
            "late_60_days": rng.binomial(late, 0.35),
            "amount_past_due": (rng.binomial(late, 0.6) * rng.lognormal(5.8, 0.6, rows)).round(),
            "inquiries": count(seeking, 0.9),
            "card_inquiries": count(seeking, 1.2),
        }
    )
    log_odds = (
        -3.45
        + 0.65 * youth
        + 0.3 * card
        - 0.15 * total
        + 0.12 * card * total
        + 1.3 * accounts["accounts_over_half_used"] * accounts["cards_over_half_used"]
        + 0.7 * np.log1p(late)
        + 0.5 * np.log1p(accounts["late_60_days"])
        + 0.08 * np.log1p(accounts["amount_past_due"])
        + 0.55 * np.log1p(accounts["inquiries"])
        + 0.1 * np.log1p(accounts["card_inquiries"])
    )
    return accounts, expit(log_odds.to_numpy())


def write(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    accounts, risk = simulate(ACCOUNTS, rng)
    defaulted, cut = rng.binomial(1, risk), int(TRAINING_SHARE * ACCOUNTS)
    labelled = accounts.assign(defaulted=defaulted)
    applicants = simulate(APPLICANTS, rng)[0]
    applicants.insert(0, "application", [f"A-{number:05d}" for number in range(APPLICANTS)])
    samples = {"train": labelled[:cut], "test": labelled[cut:], "applicants": applicants}
    monotone = "\n".join(f"    {name}: {direction}" for name, direction in MONOTONE.items())
    networks: dict[str, tuple[str, dict[str, Any]]] = {
        "monotone": ("A network that is monotone in six predictors.", {"monotone": MONOTONE, "hidden": (35, 15, 5)}),
        "free": ("A network without constraints, held to the same six directions.", {"hidden": (23, 35, 15)}),
    }
    plans: list[Path] = []
    for name, (about, settings) in networks.items():
        network = MonotoneNetClassifier(**settings, random_state=0).fit(accounts[:cut], defaulted[:cut])
        plan = PLAN.format(about=about, file=name, monotone=monotone)
        plans.append(write_study(folder, plan, network, name, **({} if plans else samples)))
    return plans
