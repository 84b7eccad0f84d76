"""Findings of different stages that belong together. Grouping changes none of them, and proves no common cause."""

from dataclasses import dataclass

from secondline.core.words import listed
from secondline.report.outline.entries import Entry

_MOST_FEATURES = 2
"""A finding about more features than this is about none of them in particular."""
_MISSED = {"missed_effect", "missed_interaction", "weak_region"}
_STORIES = [
    # A title, the kinds of which one must be alleged, and the kinds that tend to come with them.
    ("Signs of fitted noise", {"overfit"}, {"instability", "miscalibration", "outperformed"}),
    ("Signal that the model leaves unused", _MISSED, {"outperformed"}),
    ("Signs of change since training", {"covariate_drift", "concept_drift"}, {"miscalibration", "undercoverage"}),
]


@dataclass(frozen=True)
class Theme:
    title: str
    entries: tuple[Entry, ...]


def themes_of(entries: list[Entry]) -> list[Theme]:
    """Those with the most severe findings first."""
    themes = [*_by_story(entries), *_by_feature(entries)]
    across = [theme for theme in themes if len({entry.finding.stage for entry in theme.entries}) > 1]
    return sorted(across, key=lambda theme: entries.index(theme.entries[0]))


def _by_story(entries: list[Entry]) -> list[Theme]:
    alleged = [entry for entry in entries if entry.finding.alleges]
    return [
        Theme(title, tuple(entry for entry in alleged if entry.finding.kind in causes | companions))
        for title, causes, companions in _STORIES
        if any(entry.finding.kind in causes for entry in alleged)
    ]


def _by_feature(entries: list[Entry]) -> list[Theme]:
    particular = [entry for entry in entries if len(entry.finding.features) <= _MOST_FEATURES]
    accused = (name for entry in particular if entry.finding.alleges for name in entry.finding.features)
    features_of: dict[tuple[Entry, ...], list[str]] = {}
    for name in dict.fromkeys(accused):
        features_of.setdefault(tuple(each for each in particular if name in each.finding.features), []).append(name)
    return [Theme(f"About {listed(names)}", members) for members, names in features_of.items()]
