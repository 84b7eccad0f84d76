from dataclasses import replace

import pytest

from secondline.checks.catalogue import built_in_checks, kinds_of
from secondline.checks.performance.calibration import CHECK, MISCALIBRATION
from secondline.core.errors import BadInput


def test_checks_may_share_a_kind_but_not_only_its_name():
    assert kinds_of([*built_in_checks(), CHECK])["miscalibration"] is MISCALIBRATION
    other = replace(CHECK, name="performance.team", kinds=[replace(MISCALIBRATION, size="another size")])
    with pytest.raises(BadInput, match="gives the kind 'miscalibration' a second meaning"):
        kinds_of([CHECK, other])
