"""Where the frames and the model of a Case came from."""

from dataclasses import dataclass, field

from secondline.core.arrays import Ints


@dataclass(frozen=True)
class Origin:
    """Given for tables that were read from files. Their labels are then tidied, as a caller's frames are not."""

    sources: dict[str, str] = field(default_factory=dict)
    """For each sample, its file or its query. It holds no password."""
    positions: dict[str, Ints] = field(default_factory=dict)
    """For samples that were split from one table, the positions of their rows in it."""
    as_text: tuple[str, ...] = ()
    """Columns that are left as they are written."""
    notes: tuple[str, ...] = ()
    version_clash: str = ""
    """Says so if the model was saved with another version of its library."""
    model_fingerprint: str = ""
    registered: tuple[str, str] | None = None
    """The model's name and version in MLflow's registry."""
    skip_training: bool = False
    """For a dry run: a model that would be trained here is only stood in for."""
