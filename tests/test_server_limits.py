"""The server under costly requests, slow clients and failing models. It runs on a thread of the test's process."""

import json
import socket
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from test_server import metric, until

import unswap
from unswap.core.decision import Cutoff
from unswap.errors import InputError
from unswap.repairs.repair import Repaired
from unswap.serving import connection
from unswap.serving.address import bound_socket, url_of
from unswap.serving.backend import Backend
from unswap.serving.limits import ServerLimits
from unswap.serving.server import make_server

JSON = {"Content-Type": "application/json"}
LONG_TEXTS = [["held " + "x" * (19_000 + number)] for number in range(25)]


class Model:
    """Scores a text by its length. A batch with a text that starts with "held" waits for a permit."""

    labels = ("short", "long")

    def __init__(self):
        self.seen = []
        self.permits = threading.Semaphore(0)
        self.error = None
        self.fails_on = lambda text: True

    def __call__(self, texts):
        self.seen += texts
        if any(str(text).startswith("held") for text in texts):
            self.permits.acquire()
        if self.error and any(map(self.fails_on, texts)):
            raise self.error
        return [[-1.0, float(len(text))] for text in texts]

    def count_held(self):
        return sum(str(text).startswith("held") for text in self.seen)


class AddMark:
    def __call__(self, texts):
        return [Repaired(text + "!", []) for text in texts]

    def describe(self):
        return {"name": "add-mark"}


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(model, cleanup):
    """Start a server on loopback, and return its client."""

    def start(classifier=None, repair=None, **limits):
        backend = Backend(classifier or unswap.load(model), repair, ServerLimits(**limits))
        bound = cleanup.enter_context(bound_socket("127.0.0.1", 0, None))
        server = make_server(backend, None, bound)
        client = cleanup.enter_context(httpx.Client(base_url=url_of(bound), timeout=60, trust_env=False))
        thread = threading.Thread(target=server.run, args=([bound],))
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(setattr, server, "should_exit", True)
        cleanup.callback(model.permits.release, 1000)
        return client

    return start


@pytest.fixture
def pool(model):
    with ThreadPoolExecutor(4) as pool:
        yield pool
        model.permits.release(1000)


@pytest.fixture
def connect(cleanup):
    """Open a socket to a client's server, and send some bytes."""

    def open_and_send(client, data):
        address = (client.base_url.host, client.base_url.port)
        opened = cleanup.enter_context(socket.create_connection(address, timeout=60))
        with suppress(ConnectionError):
            opened.sendall(data)
        return opened

    return open_and_send


def predict(client, inputs):
    return client.post("/predict", json={"inputs": inputs, "raw_scores": True})


def health(client):
    return client.get("/health").status_code


def head(length, route="/predict"):
    lines = [f"POST {route} HTTP/1.1", "Host: localhost", "Content-Type: application/json", f"Content-Length: {length}"]
    return "\r\n".join([*lines, "", ""]).encode()


def whole_request(inputs, route="/predict"):
    body = json.dumps({"inputs": inputs}).encode()
    return head(len(body), route) + body


def read_until_closed(opened):
    received = b""
    with suppress(ConnectionError):
        while chunk := opened.recv(65_536):
            received += chunk
    return received


def listed(item, count):
    return "[" + ",".join([item] * count) + "]"


def test_a_costly_body_is_refused_in_little_memory(serve):
    client = serve(repair=AddMark())
    many_keys = "{" + ",".join(f'"{number}":0' for number in range(150_000)) + "}"
    cases = {  # inputs, then the status of /predict and of /repair
        "numbers": (listed("0", 900_000), 422, 422),
        "numbers in a pair": (f"[{listed('0', 900_000)}]", 422, 422),
        "empty lists": (listed("[]", 600_000), 422, 422),
        "objects": (listed("{}", 600_000), 422, 422),
        "wrong pairs": (listed("[0,0]", 300_000), 422, 422),
        "texts": (listed('"a"', 450_000), 422, 413),
        "a batch": (listed('["a"]', 300_000), 413, 422),
        "deep": ("[" * 900_000 + "]" * 900_000, 422, 422),
        "less deep": ("[" * 9000 + "]" * 9000, 422, 422),
        "a long integer": ("9" * 1_900_000, 422, 422),
        "a long fraction": ("0." + "9" * 1_900_000, 422, 422),
        "keys": (many_keys, 422, 422),
        "keys beside a text": (f'"a", "more": {many_keys}', 422, 422),
        "escapes in an open string": ('"' + '\\"' * 900_000, 422, 422),
    }
    for name, (inputs, *statuses) in cases.items():
        body = f'{{"inputs": {inputs}}}'.encode()
        tracemalloc.start()
        found = [client.post(route, content=body, headers=JSON).status_code for route in ("/predict", "/repair")]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found == statuses, name
        assert peak < 20_000_000, name


def test_punctuation_in_a_text_and_unknown_fields_are_no_fault(serve):
    client = serve()
    text = '[{,"\\' * 3900
    answer = client.post("/predict", json={"inputs": [[text]] * 4, "raw_scores": True, "trace": {"id": 7}})
    assert [labels[0]["score"] for labels in answer.json()] == [len(text)] * 4
    assert client.post("/predict", content=b'{"inputs": "cut \\ud83d"}', headers=JSON).status_code == 200


@pytest.mark.parametrize(
    ("body", "content_type"),
    [(b"", "application/json"), (b'{"inputs": "\xff"}', "application/json"), (b'{"inputs": "a"}', "text/plain")],
)
def test_a_body_that_is_not_json_is_refused(serve, body, content_type):
    assert serve().post("/predict", content=body, headers={"Content-Type": content_type}).status_code == 422


def test_other_requests_are_answered_while_a_large_one_runs(serve, model, pool):
    client = serve()
    large = pool.submit(predict, client, LONG_TEXTS)
    until(lambda: model.count_held() == 1)
    places = metric(client, "unswap_queue_places")
    short = pool.submit(predict, client, "abc")
    medium = pool.submit(predict, client, "y" * 15_000)
    until(lambda: metric(client, "unswap_queue_places") == places + 1 + 16)

    model.permits.release()
    assert short.result().json()[0]["score"] == 3
    assert medium.result().json()[0]["score"] == 15_000
    assert not large.done()

    model.permits.release(24)
    assert [labels[0]["score"] for labels in large.result().json()] == [len(text) for [text] in LONG_TEXTS]
    assert metric(client, "unswap_queue_places") == 0


def test_large_requests_fill_only_their_own_queue(serve, model, pool, connect):
    client = serve()
    for _ in range(2):
        connect(client, whole_request(LONG_TEXTS))
    until(lambda: metric(client, "unswap_queue_places") == 2 * 25 * 20)
    assert predict(client, LONG_TEXTS).status_code == 429
    short = pool.submit(predict, client, "abc")
    until(lambda: metric(client, "unswap_queue_places") == 2 * 25 * 20 + 1)
    model.permits.release()
    assert short.result().status_code == 200


def test_work_stops_when_its_client_has_gone(serve, model, connect):
    client = serve()
    running = connect(client, whole_request(LONG_TEXTS))
    until(lambda: model.count_held() == 1)
    waiting = connect(client, whole_request("abandoned"))
    until(lambda: metric(client, "unswap_queue_places") == 25 * 20 + 1)
    running.close()
    waiting.close()
    until(lambda: metric(client, "unswap_queue_places") == 0)

    model.permits.release(25)
    assert predict(client, "y" * 15_000).status_code == 200
    assert model.count_held() == 1
    assert "abandoned" not in model.seen


@pytest.mark.parametrize(
    ("sent", "answer"),
    [(b"", b""), (b"POST /predict HTTP/1.1\r\nHo", b""), (head(100) + b"{", b"HTTP/1.1 408")],
    ids=["nothing", "half of the headers", "half of the body"],
)
def test_a_stalled_client_is_dropped(serve, connect, sent, answer):
    stalled = connect(serve(read_timeout=0.2), sent)
    assert read_until_closed(stalled)[:12] == answer


def test_a_trickle_does_not_extend_the_time(serve, connect):
    slow = connect(serve(read_timeout=0.2), head(100_000))
    with pytest.raises(ConnectionError):
        for _ in range(3000):
            slow.sendall(b" ")
            time.sleep(0.02)


def test_waiting_for_the_model_is_not_stalling(serve, model, pool, connect):
    client = serve(read_timeout=1)
    answer = pool.submit(predict, client, "held")
    until(model.count_held)
    read_until_closed(connect(client, b""))  # so the timeout has passed
    model.permits.release()
    assert answer.result().status_code == 200


def test_an_answer_that_is_never_taken_is_dropped(serve, connect):
    client = serve(repair=AddMark(), read_timeout=1, max_body=40_000_000, max_characters=200_000)
    unread = connect(client, whole_request(["x" * 200_000] * 150, "/repair"))  # more than the kernel buffers
    until(lambda: 'route="/repair",status="200"' in client.get("/metrics").text)
    read_until_closed(connect(client, b""))  # so the timeout has passed
    assert len(read_until_closed(unread)) < 200_000 * 150


def test_half_sent_bodies_take_bounded_memory(serve, connect):
    client = serve(max_body=100_000)
    stalled = [connect(client, head(100_000) + b" " * 99_000) for _ in range(40)]
    refusals = 'unswap_requests_total{route="/predict",status="429"}'
    until(lambda: refusals in client.get("/metrics").text and metric(client, refusals) >= 40 - 16)
    assert 0 < metric(client, "unswap_upload_bytes") <= 16 * 100_000
    assert predict(client, "abc").status_code == 200

    for opened in stalled:
        opened.close()
    until(lambda: metric(client, "unswap_upload_bytes") == 0)


def test_the_oldest_idle_connection_makes_room(serve, connect, monkeypatch):
    monkeypatch.setattr(connection, "MAX_WAITING", 5)
    client = serve(read_timeout=600)
    idle = [connect(client, b"") for _ in range(8)]
    assert predict(client, "abc").status_code == 200
    assert read_until_closed(idle[0]) == b""


@pytest.mark.parametrize(
    "sent",
    [
        b"GET /health HTTP/1.1\r\nHost: localhost\r\nLong: " + b"x" * 1_000_000,
        b"GET /" + b"x" * 1_000_000,
        b"GET /health HTTP/1.1\r\nHost: localhost\r\n" + b"a: b\r\n" * 1000,
        b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000,
    ],
    ids=["long header", "long path", "many headers", "many requests"],
)
def test_endless_headers_are_cut_off(serve, connect, sent):
    client = serve(read_timeout=600)
    assert read_until_closed(connect(client, sent)).count(b"200 OK") < 1000
    assert health(client) == 200


@pytest.mark.parametrize("error", [ValueError(), SystemExit(1), MemoryError(), KeyboardInterrupt(), InputError()])
def test_health_follows_the_model_and_not_one_bad_text(serve, model, error):
    client = serve()
    model.error = error
    model.fails_on = lambda text: text == "bad"
    for _ in range(5):
        assert predict(client, "bad").status_code == 424
        assert health(client) == 200

    model.fails_on = lambda text: True
    assert predict(client, "fine").status_code == 424
    until(lambda: health(client) == 503)
    assert client.get("/health").json()["error_type"] == "Unhealthy"

    model.error = None
    until(lambda: health(client) == 200)  # with no request, as behind a load balancer
    assert predict(client, "fine").status_code == 200


def test_health_finds_a_failure_without_requests(serve, model, monkeypatch):
    monkeypatch.setattr("unswap.serving.health.TRUST_SUCCESS", 0)
    client = serve(repair=AddMark())
    model.error = OSError()
    until(lambda: health(client) == 503)
    assert client.post("/repair", json={"inputs": "a"}).status_code == 200
    assert health(client) == 503


def test_health_checks_do_not_keep_the_model_busy(serve, model, monkeypatch):
    monkeypatch.setattr("unswap.serving.health.TRUST_SUCCESS", 600)
    client = serve()
    model.seen.clear()
    assert [health(client) for _ in range(10)] == [200] * 10
    assert model.seen == []


def test_a_stuck_model_is_unhealthy_until_it_returns(serve, model, pool):
    client = serve(model_timeout=0.5)
    answer = pool.submit(predict, client, "held")
    until(lambda: model.count_held() and health(client) == 503)
    assert predict(client, "abc").status_code == 503
    model.permits.release()
    assert answer.result().status_code == 200
    until(lambda: health(client) == 200)


def test_a_model_that_rejects_the_probes_is_judged_on_a_text_that_it_answered(serve, model):
    model.error = KeyError()
    model.fails_on = lambda text: text != "known"
    client = serve()
    assert health(client) == 200
    assert predict(client, "known").status_code == 200
    assert predict(client, "unknown").status_code == 424
    until(lambda: model.seen.count("known") >= 2)
    assert health(client) == 200

    model.fails_on = lambda text: True
    assert predict(client, "known").status_code == 424
    until(lambda: health(client) == 503)


def test_a_model_that_never_worked_is_unhealthy_once_a_request_fails(serve, model):
    model.error = ConnectionError()
    client = serve()
    assert predict(client, "abc").status_code == 424
    until(lambda: health(client) == 503)


def test_a_function_with_unusable_answers_stops_the_start(serve):
    with pytest.raises(InputError, match="one answer for each"):
        serve(unswap.load(lambda texts: [], labels=["ham", "spam"]))


def test_a_defended_model_is_repaired_once(serve, model):
    defended = unswap.defend(model, AddMark())
    client = serve(defended)
    assert predict(client, "abc").json()[0]["score"] == len("abc!")
    assert client.post("/repair", json={"inputs": "abc"}).json()["repaired_text"] == "abc!"
    with pytest.raises(InputError, match="Leave out --repair"):
        serve(defended, AddMark())


def test_a_model_loaded_for_int8_is_served_exactly(serve, victim):
    classifier = unswap.load(victim, precision="int8", device="cpu")
    scores = [label["score"] for label in predict(serve(classifier), "A dull film").json()]
    assert scores == pytest.approx(sorted(classifier.logits(["A dull film"])[0], reverse=True), abs=1e-5)


def test_the_models_own_cutoff_decides_the_first_label(serve, model):
    classifier = unswap.load(model)
    classifier.decision = Cutoff(labels=(1,), probability=0.99)
    client = serve(classifier)
    assert predict(client, "a").json() == [{"label": "short", "score": -1}, {"label": "long", "score": 1}]
    assert predict(client, "a" * 9).json()[0]["label"] == "long"


def test_a_cut_off_picks_the_first_label_behind_a_repair(serve):
    guard = unswap.load(lambda texts: [0.7] * len(texts), labels=["ham", "spam"], cutoff=0.9)
    answer = serve(guard, AddMark()).post("/predict", json={"inputs": "a text"}).json()
    assert answer == [{"label": "ham", "score": pytest.approx(0.3)}, {"label": "spam", "score": pytest.approx(0.7)}]
