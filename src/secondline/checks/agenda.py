"""What one validation will do: its checks, their settings, the policy and the seed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from secondline.checks.catalogue import built_in_checks, kinds_of, known_stages, with_resources
from secondline.checks.policy import Policy
from secondline.checks.stages import STAGES
from secondline.checks.step import Check
from secondline.core.errors import BadInput, nearest


class Agenda:
    def __init__(
        self,
        stages: Iterable[str] | None = None,
        *,
        settings: Mapping[str, Mapping[str, Any]] | None = None,
        own_checks: Sequence[Check] = (),
        policy: Policy | None = None,
        seed: int = 0,
    ) -> None:
        """`stages` may also name single checks. Without it, every stage runs that runs by default."""
        self.seed, self.policy = seed, policy or Policy()
        self.listed = None if stages is None else tuple(stages)
        """The names that the user gave. Some methods run only when asked for."""
        wanted = [name for name, stage in STAGES.items() if stage.by_default] if self.listed is None else self.listed
        self.stages = known_stages(name.partition(".")[0] for name in wanted)
        known_stages(check.stage for check in own_checks)
        catalogue = [*built_in_checks(), *own_checks]
        every_step = with_resources(catalogue)
        for name in [*(settings or {}), *(name for name in wanted if "." in name)]:
            if name not in every_step:
                raise BadInput(f"There is no check called '{name}'.{nearest(name, every_step)}")
        self.settings = {
            name: step.settings.parse(dict((settings or {}).get(name) or {}), f"checks: {name}")
            for name, step in every_step.items()
        }
        self.kinds = kinds_of(catalogue)
        self.policy.require_kinds(self.kinds)
        self.checks = [check for check in catalogue if check.stage in wanted or check.name in wanted]
        self.steps = with_resources(self.checks)

    def asked_for(self, name: str) -> bool:
        """Whether the user listed this step, or its stage."""
        return bool({name, name.partition(".")[0]} & set(self.listed or ()))
