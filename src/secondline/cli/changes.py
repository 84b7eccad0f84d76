"""What `secondline compare` shows in the terminal."""

import math
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from secondline.cli.terminal import plain_console, print_findings
from secondline.core.words import counted, listed, number
from secondline.tracking.comparison import Comparison, Move

MOST_MOVES = 30


def print_comparison(title: str, comparison: Comparison, every_metric: bool) -> None:
    console = plain_console()
    console.print(title, style="bold")
    console.print(
        f"What differs: {listed(comparison.inputs, most=12) or 'nothing in the data, model, plan or versions'}."
    )
    groups = {
        "New": [(finding, "") for finding in comparison.new],
        "Resolved": [(finding, "") for finding in comparison.resolved],
        "Persisting": [
            (after, "" if before.severity is after.severity else f"was {before.severity}")
            for before, after in comparison.persisting
        ],
    }
    if comparison.unexamined:
        groups["Not examined again"] = [(finding, "") for finding in comparison.unexamined]
    for heading, findings in groups.items():
        console.print(f"\n{heading}: {counted(len(findings), 'finding')}", style="bold")
        print_findings(console, findings)
    _print_moves(console, "Moved by more than their noise", comparison.moved, None if every_metric else MOST_MOVES)
    if every_metric:
        _print_moves(console, "Moved within their noise", comparison.within_noise, None)
        _print_moves(console, "Moved, with no interval to judge by", comparison.without_interval, None)
    elif comparison.within_noise or comparison.without_interval or len(comparison.moved) > MOST_MOVES:
        within, unjudged = len(comparison.within_noise), len(comparison.without_interval)
        console.print(
            f"{within} moved within their noise, and {unjudged} that moved have no interval. --all lists all."
        )
    console.print()


def _print_moves(console: Console, heading: str, moves: Sequence[Move], most: int | None) -> None:
    console.print(f"\n{heading}: {counted(len(moves), 'metric')}", style="bold")
    table = Table(box=None, pad_edge=False)
    table.add_column("Metric", overflow="fold")
    for column in ("Before", "After", "Change", "Noise"):
        table.add_column(column, justify="right", no_wrap=True)
    for move in moves[:most]:
        change = move.after - move.before
        noise = f"±{number(move.noise, 2)}" if math.isfinite(move.noise) else ""
        table.add_row(
            Text(move.key), number(move.before, 4), number(move.after, 4), "+" * (change > 0) + number(change), noise
        )
    if moves:
        console.print(table)
