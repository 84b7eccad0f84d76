"""One chart of every sort, on labels that the caller chooses."""

import numpy as np
import pandas as pd

from secondline import charts

AWKWARD = [
    "</script><script>window.broken=1</script>",
    "=SUM(A1)",
    '#import "x": *',
    "a.b[0]",
    "الدخل الشهري",
    "a 'quoted' \"name\" \\",
    "average_balance_of_revolving_accounts_opened_in_the_last_twelve_months",
]


def gallery(names):
    rng = np.random.default_rng(0)
    value = np.linspace(0.31, -0.05, len(names))
    ranked = pd.DataFrame(
        {"name": names, "value": value, "low": value - 0.03, "high": value + 0.04, "odd": value > 0.3}
    )
    paired = pd.concat([ranked.assign(sample="train"), ranked.assign(sample="test", value=value + 0.02)])
    grid = np.linspace(0, 50_000, 12)
    curve = pd.DataFrame({"x": grid, "label": "", "y": np.sqrt(grid / 5e4), "share": np.exp(-grid / 2e4) / 5})
    levels = pd.DataFrame({"x": np.nan, "label": names[:4], "y": [0.1, 0.5, 0.3, 0.7], "share": [0.4, 0.3, 0.2, 0.1]})
    parts = [curve, levels, pd.concat([curve, levels.iloc[:1].assign(label="(missing)")]), curve]
    effect = pd.concat([part.assign(feature=name) for part, name in zip(parts, names[::-1], strict=False)])
    ice = pd.concat([effect.assign(row=row, y=effect["y"] * rng.uniform(0.5, 1.5)) for row in range(12)])
    series = pd.concat([curve.assign(sample="train"), curve.assign(sample="test", y=curve["y"] * 0.8)])
    series = series.assign(low=series["y"] - 0.05, high=series["y"] + 0.05, end=series["x"] + grid[1])
    cells = pd.DataFrame([{"a": a, "b": b, "value": rng.normal()} for a in names for b in names])
    nodes = pd.DataFrame({"node": range(5), "parent": [-1, 0, 0, 2, 2], "rule": ["All rows", *names[-4:]]})
    nodes = nodes.assign(value=[0, -0.02, 0.05, 0.01, 0.12], rows="1,200 rows", odd=[False] * 4 + [True])
    swarm = pd.DataFrame({"name": np.repeat(names, 60), "shade": rng.random(60 * len(names))})
    swarm["value"] = (swarm["shade"] - 0.5) * rng.gamma(2, size=len(swarm))
    swarm.loc[swarm["name"] == names[1], "shade"] = np.nan
    spread = ranked.assign(least=value - 0.1, most=value + 0.2)
    by_name = {"label": "name", "value": "value", "title": f"Effect of {names[-2]}"}
    axes = {"x_title": names[-2], "y_title": "Share of events"}
    shares = pd.concat([paired.assign(feature=name, value=paired["value"].abs()) for name in names[:3]])
    shares = shares.drop(columns=["low", "high"])
    return {
        "bars": charts.bars(ranked, **by_name, percent=True, highlight="odd"),
        "paired bars": charts.bars(paired, **by_name, color="sample"),
        "stacked bars": charts.bars(shares.iloc[: len(paired)], **by_name, color="sample", stacked=True),
        "intervals": charts.intervals(paired, **by_name, color="sample", rule=0),
        "boxes": charts.boxes(spread, label="name", quantiles=("least", "low", "value", "high", "most"), title="Width"),
        "strips": charts.strips(swarm, **by_name, shade="shade", shade_title="Feature's value"),
        "waterfall": charts.waterfall(ranked, **by_name, start=-1.2, rule=-0.6),
        "lines": charts.lines(series, x="x", y="y", **axes, color="sample", percent=True, x_rule=2e4),
        "scatter": charts.scatter(ranked, x="high", y="value", **axes, label="name", diagonal=True, percent="xy"),
        "columns": charts.columns(paired, x="name", y="value", **axes, color="sample", percent=True),
        "histogram": charts.histogram(series, start="x", end="end", y="y", **axes, color="sample"),
        "heatmap": charts.heatmap(
            cells, x="a", y="b", value="value", x_title="", y_title="", title="H", diverging=True
        ),
        "effects": charts.effects(
            effect, by="feature", x="x", label="label", y="y", y_title="Log-odds", density="share", ice=ice, rule=0
        ),
        "panels": charts.panels(
            shares,
            by="feature",
            draw=lambda part: charts.columns(part, x="name", y="value", x_title="", y_title="Share", color="sample"),
        ),
        "tree": charts.tree(
            nodes,
            node="node",
            parent="parent",
            label="rule",
            value="value",
            title="Bias",
            detail="rows",
            highlight="odd",
        ),
    }
