"""Columns that are altered together."""

from collections.abc import Iterable, Mapping, Sequence

from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Schema
from secondline.core.words import listed

Players = Mapping[str, Sequence[int]]
"""The positions of each player's columns."""


def positions_of(schema: Schema, names: Iterable[object]) -> list[int]:
    names = [str(name) for name in names]
    for name in names:
        if name not in schema:
            raise BadInput(f"The model has no input '{name}'.{nearest(name, schema.names)}")
    return [schema.index(name) for name in names]


def players_of(schema: Schema, groups: Mapping[str, Sequence[str]] | None = None) -> dict[str, list[int]]:
    """Each group is one player, and every other column plays alone. Members that are no input are left out."""
    group_of: dict[str, str] = {}
    for group, members in (groups or {}).items():
        if group in schema and group not in members:
            raise BadInput(f"The group '{group}' has the name of a column that is not in it.")
        for member in members:
            if group_of.setdefault(member, group) != group:
                raise BadInput(f"The column '{member}' is in two groups, '{group_of[member]}' and '{group}'.")
    players: dict[str, list[int]] = {}
    for position, name in enumerate(schema.names):
        players.setdefault(group_of.get(name, name), []).append(position)
    return players


def cluster_players(schema: Schema, clusters: Sequence[Sequence[int]]) -> dict[str, list[int]]:
    """Each cluster is named after its members."""
    return {listed((schema[j].name for j in members), most=4): list(members) for members in clusters}
