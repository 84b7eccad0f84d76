import pytest

from secondline.core.estimate import Estimate
from secondline.core.result import metric_key
from secondline.core.words import listed, number, percent, with_interval


@pytest.mark.parametrize(
    ("value", "text"), [(0.12345, "0.123"), (-1234.5, "−1,234"), (1_288_588_184, "1.29 billion"), (-0.0, "0")]
)
def test_numbers_read_as_people_write_them(value, text):
    assert number(value) == text


def test_shares_intervals_and_lists():
    assert with_interval(Estimate(0.312, 0.27, 0.348), percent) == "31% (27% to 35%)"
    assert with_interval(Estimate(0.76, 0.728, 0.793)) == "0.760 (0.728 to 0.793)"
    assert percent(0.996) == "99.6%"
    assert (listed("a"), listed("abc"), listed("abcde", most=3)) == ("a", "a, b and c", "a, b and 3 more")


def test_metric_keys_stay_distinct_and_plain():
    keys = [metric_key("psi", name) for name in ("a.b", "a_b", "a b", "العمر", "الدخل", "x" * 300, "x" * 301)]
    assert len(set(keys)) == len(keys) and all(key.isascii() and key.count(".") == 1 and len(key) < 99 for key in keys)
