import pytest

from secondline.core.urls import masked, without_passwords


def test_a_message_loses_the_password_of_each_url_and_of_a_connection_string():
    message = "[http://a/x,pg://me:p@ss/w@db/x] with host=db password=hunter2 port=1, at http://db:80/x"
    assert without_passwords(message) == message.replace("p@ss/w", "***").replace("hunter2", "***")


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
