"""Post JSON to one URL, and tell a failure that may pass from a text's and from one that ends the run."""

import json
import logging
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from unswap.core.retries import PASSING_STATUSES, TryAgain, patiently
from unswap.errors import InputError
from unswap.models.http.address import is_loopback, shown
from unswap.models.http.allowance import Allowance

MOST_REFUSALS = 30  # before any answer; narrowing a batch down to a bad text or two takes fewer

_CHECK_URL = "Check the URL."
_CHECK_KEY = "Check the key in the variable {variable}."
_CHECK_REQUEST = "Check the URL and the model file's `request`."
_ADVICE = {  # for the statuses that no text is to blame for
    401: _CHECK_KEY,
    402: "Check the account.",
    404: _CHECK_URL,
    405: _CHECK_URL,
    407: "Check the proxy's settings.",
    410: _CHECK_URL,
    415: _CHECK_URL,
}


class StatusError(Exception):
    """The service refused these texts, or failed on them."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the service answered {_status_line(status)}")
        self.status = status


class Client:
    """It follows no redirect, and quotes no error's body, as a service may repeat the key there."""

    def __init__(
        self, url: httpx.URL, headers: Mapping[str, str], *, key_variable: str, allowance: Allowance, timeout: float
    ) -> None:
        self.name = shown(url)
        self.allowance = allowance
        self._url = url
        self._key_variable = key_variable
        self._has_answered = False
        self._refusals = 0
        self._session = httpx.Client(
            headers={"Content-Type": "application/json", "Accept": "application/json", **headers},
            timeout=timeout,
            follow_redirects=False,
            trust_env=not is_loopback(url.host),  # a proxy would take a loopback call, and its key, off this machine
        )
        weakref.finalize(self, self._session.close)

    def post(self, body: Any) -> bytes:
        content = json.dumps(body).encode()  # in ASCII, so that even half of a cut emoji can be sent
        return patiently(lambda: self._post_once(content))

    def _post_once(self, content: bytes) -> bytes:
        self.allowance.take_turn()
        try:
            with _unlogged(self._url):
                response = self._session.post(self._url, content=content)
        except httpx.RequestError as error:
            # Only a failure to connect is sure to quote nothing that was sent or received.
            reason = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise TryAgain(f"{self.name} gave no answer ({reason})") from None
        if not response.is_success:
            raise self._failure(response)
        self._has_answered = True
        return response.content

    def _failure(self, response: httpx.Response) -> Exception:
        status = response.status_code
        answered = f"{self.name} answered {_status_line(status)}"
        if status in PASSING_STATUSES:
            return TryAgain(answered, wait=_asked_wait(response))
        advice = self._advice(status)
        if advice:
            return InputError(f"{answered}. {advice.format(variable=self._key_variable)}")
        self._refusals += 1
        return StatusError(status)

    def _advice(self, status: int) -> str | None:
        """None if a text may be to blame."""
        if httpx.codes.is_redirect(status):
            return "Neither texts nor a key follow a redirect, so give the URL that it leads to."
        if status in _ADVICE or self._has_answered:
            return _ADVICE.get(status)
        if status == httpx.codes.FORBIDDEN:  # once the key has worked, that is a firewall's verdict on a text
            return _CHECK_KEY
        return f"It has refused every call. {_CHECK_REQUEST}" if self._refusals >= MOST_REFUSALS else None


def _status_line(status: int) -> str:
    return f"{status} {httpx.codes.get_reason_phrase(status)}".strip()


def _asked_wait(response: httpx.Response) -> float | None:
    """Seconds, from Retry-After. A 429 asks for patience even without it."""
    value = response.headers.get("Retry-After", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    date = parsedate_tz(value)
    if date:
        return max(mktime_tz(date) - time.time(), 0.0)
    return 0.0 if response.status_code == httpx.codes.TOO_MANY_REQUESTS else None


@contextmanager
def _unlogged(url: httpx.URL) -> Iterator[None]:
    """httpx logs each call's whole URL."""

    def is_about_another(record: logging.LogRecord) -> bool:
        return url not in (record.args or ())

    logger = logging.getLogger("httpx")
    logger.addFilter(is_about_another)
    try:
        yield
    finally:
        logger.removeFilter(is_about_another)
