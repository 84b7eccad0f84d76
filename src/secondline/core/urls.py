"""Keep the passwords in URLs out of everything that is shown or stored."""

import re
from urllib.parse import unquote_plus

_SECRET_KEY = r"pass\w*|pwd|secret|token|key|odbc_connect"
"""How the name of a URL's parameter ends when its value must not be shown."""
_MASK = "***"
_SECRETS = (
    re.compile(r"(?:^[^:/]*:/*|://)[^:/]*:(?P<secret>.*)@", re.DOTALL),
    re.compile(rf"(?i)(?:{_SECRET_KEY})=(?P<secret>[^&]*)"),
)
_MAY_HOLD_ONE = re.compile(rf"(?i)://\S+|(?:password|pwd|token|[?&;]\w*(?:{_SECRET_KEY}))=[^&;\s]*")


def masked(url: str) -> str:
    for pattern in _SECRETS:
        url = pattern.sub(_hide, url)
    return url


def without_passwords(text: object) -> str:
    """Any text, with each URL and each setting of a password in it masked."""
    return _MAY_HOLD_ONE.sub(lambda match: masked(match[0]), str(text))


def _hide(match: re.Match[str]) -> str:
    start, end = (position - match.start() for position in match.span("secret"))
    return match[0][:start] + _MASK + match[0][end:]


def without_secrets(message: str, url: str) -> str:
    """A library's message, less any password of this URL that it repeats."""
    for secret in (match["secret"] for pattern in _SECRETS for match in pattern.finditer(url) if match["secret"]):
        message = message.replace(secret, _MASK).replace(unquote_plus(secret), _MASK)
    return message
