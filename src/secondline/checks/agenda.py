"""What one validation will do: its checks, their settings, the policy and the seed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from secondline.case.case import Case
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
        given = settings or {}
        for name in [*given, *(name for name in wanted if "." in name)]:
            if name not in every_step:
                raise BadInput(f"There is no check called '{name}'.{nearest(name, every_step)}")
        self.checks = [check for check in catalogue if check.stage in wanted or check.name in wanted]
        self.steps = with_resources(self.checks)
        self.settings = {
            name: step.settings.parse(dict(given.get(name) or {}), f"checks: {name}")
            for name, step in every_step.items()
            if name in given or name in self.steps
        }
        self.kinds = kinds_of(catalogue)
        self.policy.require_kinds(self.kinds)
        self.own_steps = every_step.keys() - with_resources(built_in_checks()).keys() if own_checks else set()
        """The names of those that the team wrote."""

    def asked_for(self, name: str) -> bool:
        """Whether the user listed this check or its stage; for a Resource, anything of its stage."""
        stage, listed = name.partition(".")[0], self.listed or ()
        if isinstance(self.steps.get(name), Check):
            return name in listed or stage in listed
        return any(each.partition(".")[0] == stage for each in listed)

    def validate(self, case: Case) -> None:
        """Raise BadInput for settings that do not fit the case, such as a misspelt column."""
        for name, step in self.steps.items():
            if step.validate:
                step.validate(case, self.settings[name])
