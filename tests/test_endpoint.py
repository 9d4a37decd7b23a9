"""An HTTP endpoint as the model. Every call goes to a server that a test has started on loopback."""

import json
import logging
import math
import socket
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import REVIEWS, keywords
from test_server import serving

import unswap
from unswap.core import retries
from unswap.core.decision import decide, probabilities
from unswap.models.http import address, allowance
from unswap.models.http.endpoint import is_remote

KEY = "sesame-0123456789"
TOKEN = "query-token-0123456789"
LABELS = keywords.labels
TEXTS = [text for text, _ in REVIEWS]
QUICK = {"attacks": "deepwordbug", "threat": "stock"}


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def texts(self):
        return [fields[-1] for fields in self.body["inputs"]]


def own_reply(call):
    """A status, a body and headers, as `unswap serve` would answer for `keywords`."""
    rows = [sorted(zip(row, LABELS), reverse=True) for row in probabilities(keywords(call.texts))]
    return 200, [[{"label": label, "score": score} for score, label in row] for row in rows], {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = Call(self.path, dict(self.headers), json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.calls.append(call)
        status, body, headers = self.server.reply(call)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    """Starts a server that answers with `reply(call)`. It has a `url`, and keeps its `calls`."""
    with ExitStack() as stack:

        def start(reply=own_reply):
            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
            server.reply = reply
            server.calls = []
            server.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Waiting takes no time, and moves this clock. No key is set."""
    clock = SimpleNamespace(pauses=[])
    clock.sleep = clock.pauses.append
    clock.monotonic = lambda: sum(clock.pauses)
    monkeypatch.setattr(allowance, "time", clock)
    monkeypatch.setattr(retries, "time", clock)
    monkeypatch.delenv(address.KEY_VARIABLE, raising=False)
    return clock


def scripted(*replies):
    """These replies first, and then the usual one."""
    waiting = list(replies)
    return lambda call: waiting.pop(0) if waiting else own_reply(call)


def verdicts(audit):
    return [(outcome.row, outcome.outcome, outcome.edits, outcome.queries) for outcome in audit.outcomes]


def check_scores(model):
    np.testing.assert_allclose(probabilities(model.logits(TEXTS)), probabilities(keywords(TEXTS)), atol=1e-9)


def test_our_own_server_is_audited_as_the_model_behind_it(tmp_path, monkeypatch):
    (tmp_path / "guard.py").write_text(
        "def model(texts):\n"
        "    return [[1.0, 3.0 * str(text).count('great') + len(text) / 50] for text in texts]\n"
        "model.labels = ['negative', 'positive']\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    direct = unswap.load("guard:model", cutoff={"positive": 0.3})
    texts = [*TEXTS, "", "no", ("a great pair", "b")]
    picks = decide(direct.decision, direct.logits(texts))
    assert (picks != direct.logits(texts).argmax(1)).any()  # the cut-off decides some

    options = ["--api-key", KEY, "--max-texts", 5, "--cutoff", "positive=0.3"]
    with serving(tmp_path, "guard:model", *options) as (client, _, _):
        url = str(client.base_url)
        with pytest.raises(unswap.InputError, match=r"401 Unauthorized.*UNSWAP_ENDPOINT_KEY"):
            unswap.load(url)
        monkeypatch.setenv(address.KEY_VARIABLE, KEY)
        with pytest.raises(unswap.InputError, match="404 Not Found"):
            unswap.load(url + "/classify")
        remote = unswap.load(url)
        assert remote.labels == LABELS
        assert decide(remote.decision, remote.logits(texts)).tolist() == picks.tolist()
        assert remote.function.batch_size <= 5
        audit = unswap.audit(url, REVIEWS[:12], **QUICK)
    assert audit.clean_accuracy == unswap.audit(direct, REVIEWS[:12], **QUICK).clean_accuracy


def test_a_server_stands_in_front_of_an_endpoint(service, tmp_path):
    upstream = service()
    url = upstream.url.replace("127.0.0.1", "localhost")  # `serving` takes the log's first address for the server's
    with serving(tmp_path, url, "--api-key", KEY, "--rate-limit", 1000) as (client, _, log):
        reply = client.post("/predict", json={"inputs": "A great film."}, headers={"Authorization": f"Bearer {KEY}"})
    assert reply.json()[0] == {
        "label": "positive",
        "score": pytest.approx(probabilities(keywords(["A great film."]))[0, 1]),
    }
    assert "no cap on calls" in log.read_text()
    assert not any("Authorization" in call.headers for call in upstream.calls)


def test_the_cutoffs_of_a_multi_label_server_hold(service):
    scores = {"a": [0.8, 0.3], "b": [0.95, 0.1], "c": [0.6, 0.4]}
    labels = ["insult", "threat"]
    deployed = unswap.load(
        lambda texts: [scores[text] for text in texts],
        labels=labels,
        output="independent",
        cutoff={"insult": 0.9, "threat": 0.2},
    )
    server = service(lambda call: (200, unswap.pipeline(deployed)(call.texts, top_k=None), {}))
    remote = unswap.load(unswap.Endpoint(server.url, labels=labels, output="independent"))
    flags = remote.decision.standings(remote.logits(list(scores))) > 0
    assert flags.tolist() == [[False, True], [True, False], [False, True]]


def test_a_mapping_sends_batches_and_finds_the_answers(service, monkeypatch):
    def reply(call):
        rows = probabilities(keywords(call.body["data"]["texts"]))
        return 200, {"results": [{"scores": dict(zip(LABELS, row))} for row in rows]}, {}

    server = service(reply)
    monkeypatch.setenv("GUARD_KEY", KEY + "\n")
    endpoint = unswap.Endpoint(
        server.url + "/check?version=2",
        request={"model": "guard", "data": {"texts": "{texts}"}},
        answer="results.*.scores",
        batch_size=10,
        key_variable="GUARD_KEY",
        key_header="X-Key",
        headers={"X-Team": "mail"},
    )
    check_scores(unswap.load(endpoint))
    assert max(len(call.body["data"]["texts"]) for call in server.calls) == 10
    sent = {(call.path, call.body["model"], call.headers["X-Key"], call.headers["X-Team"]) for call in server.calls}
    assert sent == {("/check?version=2", "guard", KEY, "mail")}


@pytest.mark.parametrize("text", ['"}], "admin": true, "x": [{"', "{text} {texts} {0} \\ \n", "{texts}", "cut \ud83d"])
def test_a_text_enters_the_request_only_as_a_json_value(service, text):
    server = service(lambda call: (200, {"choices": [{"verdict": "positive"}]}, {}))
    request = {"messages": [{"content": "Judge: {text}"}], "admin": False}
    model = unswap.load(unswap.Endpoint(server.url, request=request, answer="choices.0.verdict", labels=LABELS))
    assert model.logits([text]).argmax() == 1
    assert server.calls[0].body == {"messages": [{"content": "Judge: " + text}], "admin": False}


def test_a_whole_number_is_a_score_unless_the_output_is_labels(service):
    server = service(lambda call: (200, [{"a": 0, "b": 0.25, "c": 1}.get(text, 2) for text in call.body], {}))
    scores = unswap.load(unswap.Endpoint(server.url, request="{texts}"), sample=["a", "b"], output="probabilities")
    np.testing.assert_allclose(probabilities(scores.logits(["a", "b", "c"]))[:, 1], [0, 0.25, 1], atol=1e-9)
    classes = unswap.load(unswap.Endpoint(server.url, request="{texts}", output="labels", labels=["x", "y", "z"]))
    assert classes.logits(["a", "c", "d"]).argmax(1).tolist() == [0, 1, 2]


def test_throttling_changes_no_result_and_splits_no_batch(service):
    calm = service()
    expected = unswap.audit(calm.url, REVIEWS, **QUICK)
    busy = service(lambda call: own_reply(call) if len(busy.calls) % 8 == 0 else (429, {}, {}))
    assert verdicts(unswap.audit(busy.url, REVIEWS, **QUICK)) == verdicts(expected)
    assert [call.body for call in busy.calls[7::8]] == [call.body for call in calm.calls]
    assert expected.wins


def test_retry_after_is_honoured_in_seconds_and_as_a_date(service, clock):
    later = formatdate(time.time() + 300, usegmt=True)
    server = service(scripted((429, {}, {"Retry-After": "7"}), (503, {}, {"Retry-After": later})))
    check_scores(unswap.load(server.url, labels=LABELS, rate_limit=math.inf))
    assert clock.pauses == [7, pytest.approx(300, abs=100)]


def test_waiting_does_not_count_against_the_time_limit(service, monkeypatch):
    monkeypatch.setattr(retries, "time", time)
    model = unswap.load(service(scripted((429, {}, {"Retry-After": "0.3"}))).url, labels=LABELS)
    retrier = retries.Retrier([model.function], retries.TimeLimit(0.2))
    (answer,) = retrier.each(model.function, ["A great film."])
    assert answer[0]["label"] == "positive"


@pytest.mark.parametrize(
    ("reply", "calls", "message"),
    [
        ((503, {}, {}), 6, "503 Service Unavailable. Run the same command once it is back"),
        ((429, {}, {"Retry-After": "3600"}), 1, "Run the same command in 3,600 s"),
        ((429, {}, {}), 46, "429 Too Many Requests"),
    ],
)
def test_a_service_that_stays_away_ends_the_run(service, reply, calls, message):
    server = service(lambda call: reply)
    with pytest.raises(unswap.RunError, match=message):
        unswap.audit(server.url, REVIEWS, **QUICK)
    assert len(server.calls) == calls


def test_a_closed_port_ends_the_run():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(unswap.RunError, match="gave no answer"):
            unswap.load(f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_calls_keep_to_the_rate(service, clock):
    starts = []
    server = service(lambda call: starts.append(clock.monotonic()) or own_reply(call))
    unswap.load(unswap.Endpoint(server.url, batch_size=8), rate_limit=4).logits(TEXTS)
    assert len(starts) > 5
    np.testing.assert_allclose(np.diff(starts), 0.25)


def test_the_cap_is_shown_before_the_first_call_and_has_a_default(service):
    server = service()
    shown = []
    unswap.load(server.url, announce=lambda message: shown.append((message, len(server.calls))))
    ((message, calls_before),) = shown
    assert "at most 1,000 calls" in message
    assert calls_before == 0 < len(server.calls)


def test_the_cap_ends_a_run_and_the_same_call_resumes_it(service, tmp_path):
    server = service()
    endpoint = unswap.Endpoint(server.url, batch_size=16)

    expected = unswap.audit(unswap.load(endpoint), REVIEWS, **QUICK)
    cap = len(server.calls) - 2

    server.calls.clear()
    with pytest.raises(unswap.RunError, match=f"cap of {cap} calls.*resumes"):
        unswap.audit(unswap.load(endpoint, max_calls=cap), REVIEWS, out=tmp_path / "run", **QUICK)
    assert len(server.calls) == cap
    resumed = unswap.audit(unswap.load(endpoint, max_calls=cap), REVIEWS, out=tmp_path / "run", **QUICK)
    assert resumed.summary["reused"] > 0
    assert verdicts(resumed) == verdicts(expected)


def test_the_command_shows_the_cap_and_ends_at_it(service, command, reviews):
    server = service()
    code, _, said = command("audit", server.url, reviews, "--max-calls", 3, "--rate-limit", 2)
    assert code == 3
    assert "at most 3 calls (--max-calls), 2 a second" in said
    assert "The cap of 3 calls is reached" in said
    assert len(server.calls) == 3


@pytest.mark.parametrize("status", [400, 403, 413, 422, 500])
def test_a_refused_text_fails_alone(service, status):
    server = service(lambda call: (status, {}, {}) if TEXTS[7] in call.texts else own_reply(call))
    expected = verdicts(unswap.audit(service().url, REVIEWS, **QUICK))
    audit = unswap.audit(server.url, REVIEWS, **QUICK)
    (failed,) = [outcome for outcome in audit.outcomes if outcome.is_error]
    assert failed.text == TEXTS[7]
    assert str(status) in failed.reason
    assert [own for own in verdicts(audit) if own[0] != failed.row] == [own for own in expected if own[0] != failed.row]


@pytest.mark.parametrize(
    ("reply", "calls", "message"),
    [
        ((401, {}, {}), 1, "Check the key in the variable UNSWAP_ENDPOINT_KEY"),
        ((403, {}, {}), 1, "Check the key"),
        ((404, {}, {}), 1, "Check the URL"),
        ((400, {}, {}), 31, "refused every call"),
        ((200, b"<html>", {}), 1, "not JSON"),
        ((200, {"spam": 0.5}, {}), 1, "is not what `unswap serve` answers"),
        ((200, [], {}), 1, "one answer for each text"),
    ],
)
def test_a_wrong_setup_stops_at_once(service, reply, calls, message):
    server = service(lambda call: reply)
    with pytest.raises(unswap.InputError, match=message):
        unswap.audit(server.url, REVIEWS, labels=LABELS, **QUICK)
    assert len(server.calls) == calls


def test_a_redirect_is_not_followed(service, monkeypatch):
    monkeypatch.setenv(address.KEY_VARIABLE, KEY)
    other = service()
    with pytest.raises(unswap.InputError, match="307 Temporary Redirect"):
        unswap.load(service(lambda call: (307, {}, {"Location": other.url})).url)
    assert other.calls == []


def test_a_loopback_call_goes_through_no_proxy(service, monkeypatch):
    proxy = service()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    check_scores(unswap.load(service().url))
    assert proxy.calls == []


def test_a_key_or_password_is_not_sent_unencrypted_beyond_loopback(service, monkeypatch):
    server = service()
    monkeypatch.setattr(address, "is_loopback", lambda host: False)
    with pytest.raises(unswap.InputError, match="unencrypted"):
        unswap.load(unswap.Endpoint(server.url.replace("//", "//me:secret@")))
    monkeypatch.setenv(address.KEY_VARIABLE, KEY)
    with pytest.raises(unswap.InputError, match="unencrypted"):
        unswap.load(server.url)
    assert server.calls == []


def test_only_an_address_or_localhost_counts_as_loopback():
    assert all(map(address.is_loopback, ["localhost", "127.0.0.1", "::1"]))
    assert not any(map(address.is_loopback, ["localhost.invalid", "127.0.0.1.invalid", "192.0.2.1"]))


def test_no_secret_is_stored_shown_or_logged(service, command, reviews, tmp_path, monkeypatch, caplog):
    def reply(call):
        return (400, [call.path, call.headers], {}) if TEXTS[7] in call.texts else own_reply(call)

    server = service(reply)
    url = server.url.replace("//", "//me:password-0123@") + f"/predict?token={TOKEN}"
    (tmp_path / "guard.toml").write_text(f'kind = "endpoint"\nurl = "{url}"\nkey_header = "X-Key"\n')
    monkeypatch.setenv(address.KEY_VARIABLE, KEY)
    caplog.set_level(logging.DEBUG)
    code, *printed = command("audit", "guard.toml", reviews, "--attack", "deepwordbug", "--threat", "stock")
    assert code == 0
    refused, *more = command("audit", url, reviews)
    assert refused == 2
    unswap.save(unswap.load(unswap.Endpoint(url)), tmp_path / "runs/saved")

    stored = [f"{path} {path.read_text()}" for path in (tmp_path / "runs").rglob("*") if path.is_file()]
    everything = "\n".join([*stored, *printed, *more, caplog.text, repr(unswap.Endpoint(url))])
    assert server.url + "/predict" in everything
    assert (server.calls[0].headers["X-Key"], server.calls[0].path) == (KEY, f"/predict?token={TOKEN}")
    assert [secret for secret in (KEY, TOKEN, "password-0123") if secret in everything] == []


@pytest.mark.parametrize("status", [200, 401, 503])
@pytest.mark.parametrize("answer", ["0", "1.absent"])
def test_a_reply_that_repeats_a_secret_is_not_quoted(service, monkeypatch, status, answer):
    monkeypatch.setenv(address.KEY_VARIABLE, KEY)
    server = service(lambda call: (status, [{KEY: "a", "b": TOKEN}, [KEY, TOKEN]], {}))
    with pytest.raises((unswap.InputError, unswap.RunError)) as raised:
        unswap.load(unswap.Endpoint(f"{server.url}?token={TOKEN}", request={"text": "{text}"}, answer=answer))
    assert "0123456789" not in "".join(traceback.format_exception(raised.value))


def test_opening_a_saved_folder_calls_no_host(service, tmp_path):
    server = service()
    unswap.save(unswap.load(server.url), tmp_path / "saved")
    server.calls.clear()
    with pytest.raises(unswap.InputError, match=server.url):
        unswap.load(tmp_path / "saved")
    assert server.calls == []
    check_scores(unswap.defend(server.url, tmp_path / "saved"))


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"request": {"text": "text"}}, {}, "needs either"),
        ({"request": {"a": "{text}", "b": "{texts}"}}, {}, "needs either"),
        ({"request": {"a": "{text}", "b": math.nan}}, {}, "must be JSON"),
        ({"request": {"a": "{text}"}, "batch_size": 4}, {}, "above 1"),
        ({"answer": "scores"}, {}, "needs `request` too"),
        ({"batch_size": 0}, {}, "at least 1"),
        ({"key_variable": "UNSWAP_ABSENT_KEY"}, {}, "Set the variable UNSWAP_ABSENT_KEY"),
        ({"key_variable": KEY}, {}, "name of an environment variable"),
        ({"headers": {"X-Team": "a\r\nb"}}, {}, "X-Team"),
        ({}, {"max_calls": 0}, "--max-calls"),
        ({}, {"rate_limit": math.nan}, "--rate-limit"),
        ({}, {"timeout": -1}, "--timeout"),
    ],
)
def test_a_wrong_setting_is_named_before_any_call(service, settings, options, message):
    server = service()
    with pytest.raises(unswap.InputError, match=message):
        unswap.load(unswap.Endpoint(server.url, **settings), **options)
    assert server.calls == []


@pytest.mark.parametrize("url", ["http://", "htp://me:secret@127.0.0.1", "http://me:secret@127.0.0.1:port"])
def test_a_broken_url_is_not_quoted(url):
    with pytest.raises(unswap.InputError, match="URL is not valid") as raised:
        unswap.load(url)
    assert "secret" not in str(raised.value)


def test_an_endpoint_is_known_behind_a_cutoff(service):
    assert is_remote(unswap.load(service().url, cutoff={"positive": 0.9}))
    assert not is_remote(unswap.load(keywords))


def test_a_cap_is_refused_for_any_other_model():
    with pytest.raises(unswap.InputError, match="for opening an HTTP endpoint"):
        unswap.load(keywords, max_calls=10)


def test_ray_is_refused_for_an_endpoint(service):
    with pytest.raises(unswap.InputError, match="Leave out --ray"):
        unswap.audit(service().url, REVIEWS, attacks="none", ray=True)


def test_a_low_cap_still_gets_further_each_time(service, tmp_path):
    rows = [(f"{text} Seat {number}.", label) for number in range(3) for text, label in REVIEWS]
    options = {"attacks": ["deepwordbug"], "threat": "stock"}
    server = service()
    whole = unswap.audit(server.url, rows, **options)
    cap = len(server.calls) * 2 // 3
    for _ in range(5):
        with suppress(unswap.RunError):
            resumed = unswap.audit(server.url, rows, max_calls=cap, out=tmp_path, **options)
            break
    assert resumed.summary["reused"] > 0
    assert verdicts(resumed) == verdicts(whole)
