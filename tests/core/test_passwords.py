import pytest

from secondline.core.faults import without_passwords
from secondline.core.urls import masked


@pytest.mark.parametrize(
    "url",
    [
        "pg://me:hunter2@db/x",
        *(f"pg://db/x?a=1&{key}=hunter2" for key in ("passwd", "client_secret", "api_key", "PWD")),
    ],
)
def test_a_url_hides_the_same_secrets_alone_and_inside_a_message(url):
    assert masked(url) == url.replace("hunter2", "***")
    assert without_passwords(f"{url} is down, with key=1") == f"{masked(url)} is down, with key=1"
