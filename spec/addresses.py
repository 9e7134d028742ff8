"""What `data` and `output` may hold other than a path, and the secrets that they may not."""

import re
from urllib.parse import unquote

FRAME = "dataframe://"  # stands for the DataFrame that a Python call was given
BUCKETS = ("s3://", "gs://", "abfs://", "abfss://")

_PASSWORD = re.compile(r"://[^:/]*:([^@]+)@")
_SECRET_SETTING = re.compile(
    r"[?&;=][\s+]*[\w.-]*"
    r"(?:pass(?:word|wd|phrase|code)|pwd|token|secret|(?:api|access|account|private|secret)_?key"
    r"|credentials_(?:base64|info)|\bsig|signature)"
    r"[\s+]*=[\s+]*(?:\{((?:\$\{\w+\}|\}\}|[^}])+)\}|([^&;]+))",  # ODBC puts values in braces
    re.IGNORECASE,
)


def secrets_in(location: str) -> list[str]:
    """The passwords and tokens of a URL, also those within an encoded `odbc_connect`."""
    if "://" not in location:
        return []
    settings = _SECRET_SETTING.findall(unquote(location))
    return [*map(unquote, _PASSWORD.findall(location)), *map("".join, settings)]


def has_secret(location: str) -> bool:
    """The name of a variable is none."""
    return any(not re.fullmatch(r"\$\{\w+\}", secret) for secret in secrets_in(location))


def without_secrets(location: str) -> str:
    if not has_secret(location):
        return location
    return re.split("[?;]", _PASSWORD.sub("://", location))[0]


def is_address(data: str) -> bool:
    """Whether `data` is a database URL, or a ${VARIABLE} that holds one, and not a path."""
    return "://" in data or data.startswith("${")
