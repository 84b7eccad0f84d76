"""Read a model into the tree engine, and trust the reading only if it predicts as the model does."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from secondline.core.arrays import Floats
from secondline.explain.preprocessing import Preprocessing
from secondline.models.model import Model
from secondline.trees.ensemble import Forest
from secondline.trees.readers import Unreadable, library_of, read_trees
from secondline.trees.runs import offsets

if TYPE_CHECKING:
    from secondline.trees.translation import Translation

OWN_CODE = "Predictions come from the model's own code."
REAL_ROWS, ALTERED_ROWS, ALTERED_SHARE = 500, 500, 0.4


def checked_forest(model: Model, X: Floats) -> tuple[Forest | None, str]:
    """The model's trees, if the engine can stand in for it, and a sentence on where predictions come from."""
    preprocessing = Preprocessing(model)
    library = library_of(preprocessing.estimator)
    if not library:
        return None, OWN_CODE
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            forest, rows = _read_and_check(preprocessing, library, X)
    except Unreadable as reason:
        return None, f"{OWN_CODE} The tree engine was not used: {reason}"
    return forest, f"Predictions come from the tree engine, which matched {library} on {rows:,} real and altered rows."


def _read_and_check(preprocessing: Preprocessing, library: str, X: Floats) -> tuple[Forest, int]:
    from secondline.trees.translation import Translation

    model = preprocessing.model
    try:
        trees = read_trees(preprocessing.estimator)
        # Histogram boosting has preprocessing of its own, which moves the categories to the front.
        in_place = not preprocessing.steps and getattr(preprocessing.estimator, "_preprocessor", None) is None
        owner = trees.used if in_place and np.shape(model.inputs(X[:1]))[1] == X.shape[1] else None
        columns = preprocessing.column_map(lambda rows: trees.matrix(preprocessing(rows), trees.used), X, owner)
        translation = Translation(trees, columns)
        forest = translation.forest(library)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        # The message could quote a row's values.
        raise Unreadable(f"the model's structure could not be read ({type(error).__name__}).") from error
    real = X[:: -(-len(X) // REAL_ROWS)]
    altered = _altered(real, translation)
    rows = np.vstack([real, altered])
    try:
        means = model.predict(rows)
    except ValueError:
        # The model refuses missing values, at least in the columns that have none.
        rows = np.where(np.isnan(rows) & ~np.isnan(X).any(axis=0), X[0], rows)
        try:
            means = model.predict(rows)
        except ValueError as error:
            raise Unreadable("the model refuses the altered rows on which it would be checked.") from error
    for oriented in _orientations(forest, rows, means):
        if _agree(oriented, oriented.sums(rows), means):
            return oriented, len(rows)
    raise Unreadable("its predictions differ from the model's own.")


def _altered(real: Floats, translation: "Translation") -> Floats:
    """Real rows with some cells on a threshold or just above one, at another level, between values, or missing."""
    rng = np.random.default_rng(0)
    rows = real[rng.integers(len(real), size=ALTERED_ROWS)]
    row, column = np.nonzero(rng.random(rows.shape, np.float32) < ALTERED_SHARE)
    draw, chance = rng.random((2, len(row)))
    counts = np.array([len(each) for each in translation.probes])
    # The last probe of a column stands for its missing values.
    probe = np.where(draw < 0.2, counts[column] - 1, (chance * counts[column]).astype(int))
    new = np.concatenate(translation.probes)[offsets(counts)[column] + probe]
    continuous, own = translation.columns.continuous[column], rows[row, column]
    np.nextafter(new, np.inf, out=new, where=continuous & (draw >= 0.5))
    rows[row, column] = np.where(continuous & (draw >= 0.8), own + chance * (rows[-1 - row, column] - own), new)
    return rows


def _orientations(forest: Forest, rows: Floats, means: Floats) -> Iterator[Forest]:
    """The task may order the classes otherwise than the library: its event may be the library's first class."""
    yield forest
    if len(forest.ensembles) == 1:
        yield forest.of_other_class()
    elif (found := forest.response(forest.sums(rows))).shape == means.shape:
        yield forest.reordered([int(np.abs(found - wanted[:, None]).sum(axis=0).argmin()) for wanted in means.T])


def _agree(forest: Forest, sums: Floats, means: Floats) -> bool:
    """Within the rounding of the library's own sums."""
    found = forest.response(sums)
    largest = np.abs(sums).max() + (forest.link != "identity")
    slack = forest.rounding * largest * (2 + len(forest.ensembles[0]) ** 0.5)
    relative, absolute = (slack, 0.0) if forest.link == "log" else (0.0, slack)
    return found.shape == means.shape and np.allclose(found, means, rtol=relative, atol=absolute)
