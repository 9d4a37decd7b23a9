"""An HTTP endpoint as a `Classifier`."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import httpx

from unswap import defaults
from unswap.core.classifier import Classifier
from unswap.core.retries import off_the_clock
from unswap.core.text import Input
from unswap.core.time_limit import TimeLimit
from unswap.core.wrapper import innermost
from unswap.errors import InputError, excerpt
from unswap.models.function import FunctionClassifier, open_function
from unswap.models.http.address import BEARER_HEADER, KEY_VARIABLE, check_private, key_in, parsed, secrets_of, shown
from unswap.models.http.allowance import Allowance
from unswap.models.http.client import Client, StatusError
from unswap.models.http.shapes import TEXTS, MappedShape, OwnShape, Shape, ShapeError, with_strings
from unswap.models.options import LoadOptions

BATCH_SIZE = 32  # texts; the most that text-embeddings-inference takes by default
TIMEOUT = 60.0  # seconds
OWN_ROUTE = "/predict"


@dataclass(frozen=True)
class Endpoint:
    """A classifier behind a URL, for `unswap.load`. Texts are posted to it as JSON.

    Args:
        url: Its credentials and query string are sent, and never shown or stored.
        request: The JSON to post. The value "{texts}" becomes a list of texts. Or {text}, within a string, becomes
            one text. By default, the endpoint speaks as `unswap serve` does.
        answer: Where the reply holds the answers, as keys and positions with dots between. `*` is every item of a
            list. By default, the whole reply.
        batch_size: The most texts in a call: 32, unless `request` takes one.
        labels: The names of its labels, in order. By default they are learnt from its answers.
        output: What its answers are, as for `unswap.load`.
        key_variable: The environment variable that holds the key. By default UNSWAP_ENDPOINT_KEY, if that is set.
        key_header: The header that takes the key. In Authorization, "Bearer " goes before it.
        headers: Any others that every call needs.

    Example:
        endpoint = unswap.Endpoint("http://localhost:9000/check", request={"input": "{texts}"}, answer="results.*.spam")
        model = unswap.load(endpoint, max_calls=500)
    """

    url: str = field(repr=False)
    _: KW_ONLY
    request: Mapping[str, Any] | Sequence[Any] | None = None
    answer: str = ""
    batch_size: int | None = None
    labels: Sequence[Any] | None = None
    output: str | None = None
    key_variable: str | None = None
    key_header: str = BEARER_HEADER
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


class EndpointFunction:
    """From texts to the endpoint's answers. `secrets` are hidden in each reply, since messages quote replies."""

    def __init__(self, client: Client, shape: Shape, batch_size: int, secrets: Sequence[str]) -> None:
        self.client = client
        self.shape = shape
        self.batch_size = batch_size
        self._secrets = secrets
        self._has_understood = False

    def __call__(self, texts: Sequence[Input]) -> list[Any]:
        answers: list[Any] = []
        with off_the_clock():  # each call has a time limit of its own, and waiting for a turn is no fault
            while len(answers) < len(texts):
                answers += self._answers(texts[len(answers) : len(answers) + self.batch_size])
        return answers

    def _answers(self, texts: Sequence[Input]) -> list[Any]:
        """A batch that is too large is halved. If no one text was the cause, batches stay smaller for good."""
        try:
            content = self.client.post(self.shape.body(texts))
        except StatusError as error:
            if error.status != httpx.codes.REQUEST_ENTITY_TOO_LARGE or len(texts) == 1:
                raise
            half = (len(texts) + 1) // 2
            answers = self._answers(texts[:half]) + self._answers(texts[half:])
            self.batch_size = min(self.batch_size, half)
            return answers
        try:
            answers = self._read(content, len(texts))
        except ShapeError as error:
            if self._has_understood:  # then the description is right, and a text may be to blame
                raise
            raise InputError(
                f"Cannot read the reply of {self.client.name}: {error}. "
                "Describe the endpoint with `request` and `answer`, in a model file or an Endpoint."
            ) from None
        self._has_understood = True
        return answers

    def _read(self, content: bytes, count: int) -> list[Any]:
        try:
            reply = json.loads(content)
        except ValueError:
            raise ShapeError("it is not JSON") from None
        answers = self.shape.answers(with_strings(reply, self._without_secrets, keys_too=True))
        if not isinstance(answers, list) or len(answers) != count:
            raise ShapeError(f"{excerpt(answers)} is not a list with one answer for each text")
        return answers

    def _without_secrets(self, string: str) -> str:
        for secret in self._secrets:
            string = string.replace(secret, "[hidden]")
        return string


def is_remote(classifier: Classifier) -> bool:
    """Whether it calls an endpoint, behind whatever defenses. Each copy of it has a cap and a rate of its own."""
    model = innermost(classifier)
    return isinstance(model, FunctionClassifier) and isinstance(model.function, EndpointFunction)


def endpoint_at(url: str) -> Endpoint:
    """For a URL that was given as the model. Reports show the command, so it may hold no secret."""
    address = parsed(url)
    if address.userinfo or address.query or address.fragment:
        raise InputError(
            f"A URL with credentials or a query string would show in reports. Give {shown(address)} and put the key "
            f"in the variable {KEY_VARIABLE}, or write the whole URL in a model file or an Endpoint."
        )
    return Endpoint(url)


def open_endpoint(endpoint: Any, options: LoadOptions) -> FunctionClassifier | None:
    if not isinstance(endpoint, Endpoint):
        return None
    output = options.output or endpoint.output
    url = parsed(endpoint.url)
    if endpoint.request is None and url.path == "/":
        url = url.copy_with(path=OWN_ROUTE)
    key = key_in(endpoint.key_variable)
    if key or url.userinfo:
        check_private(url)
    key_variable = endpoint.key_variable or KEY_VARIABLE
    shape = _shape(endpoint, output)
    client = Client(
        url,
        _headers(endpoint, key),
        key_variable=key_variable,
        allowance=_allowance(options),
        timeout=TimeLimit(options.timeout).seconds or TIMEOUT,
    )
    function = EndpointFunction(client, shape, _batch_size(endpoint, shape), secrets_of(url, key))

    with_key = f" with the key in {key_variable}" if key else ""
    options.announce(f"Calling {client.name}{with_key}: {client.allowance}, up to {function.batch_size} texts in each.")
    labels = options.labels or endpoint.labels
    return open_function(function, replace(options, name=options.name or client.name, labels=labels, output=output))


def _allowance(options: LoadOptions) -> Allowance:
    max_calls = defaults.MAX_CALLS if options.max_calls is None else options.max_calls
    rate_limit = defaults.RATE_LIMIT if options.rate_limit is None else options.rate_limit
    return Allowance(max_calls, rate_limit)


def _shape(endpoint: Endpoint, output: str | None) -> Shape:
    if endpoint.request is not None:
        return MappedShape(endpoint.request, endpoint.answer, output)
    if endpoint.answer:
        raise InputError("An endpoint with `answer` needs `request` too.")
    return OwnShape(output)


def _batch_size(endpoint: Endpoint, shape: Shape) -> int:
    if endpoint.batch_size is None:
        return BATCH_SIZE if shape.takes_batches else 1
    if endpoint.batch_size < 1:
        raise InputError(f"`batch_size` must be at least 1, not {endpoint.batch_size}.")
    if endpoint.batch_size > 1 and not shape.takes_batches:
        raise InputError(f'For a `batch_size` above 1, `request` needs the value "{TEXTS}".')
    return endpoint.batch_size


def _headers(endpoint: Endpoint, key: str | None) -> dict[str, str]:
    headers = dict(endpoint.headers)
    if key:
        is_bearer = endpoint.key_header.lower() == BEARER_HEADER.lower()
        headers[endpoint.key_header] = f"Bearer {key}" if is_bearer else key
    for name, value in headers.items():
        is_value = isinstance(value, str) and re.fullmatch(r"[!-~]([ -~]*[!-~])?", value)
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and is_value):
            raise InputError(f"The header {name!r} needs a plain name, and a string in ASCII as its value.")
    return headers
