import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from conftest import REVIEWS, TINY

import unswap

KEY = {"Authorization": "Bearer sesame"}
GUARD = """
import pathlib, time
def model(texts):
    while "wait" in texts and not pathlib.Path("go").exists():
        time.sleep(0.01)
    if any("poison" in text for text in texts):
        raise ValueError(texts)
    return [[0.0, float(len(text))] for text in texts]
"""


@contextmanager
def serving(folder, *arguments):
    log = Path(folder, "server.log")
    with log.open("w") as stream:
        command = [sys.executable, "-m", "unswap", "serve", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(command, cwd=folder, stdout=stream, stderr=stream, env=os.environ)
    try:
        until(lambda: "Serving on" in log.read_text() or process.poll() is not None)
        with httpx.Client(
            base_url=re.search(r"http://127\S+", log.read_text())[0], timeout=60, trust_env=False
        ) as client:
            yield client, process, log
    finally:
        process.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def metric(client, name):
    return float(re.search(rf"^{re.escape(name)} (\S+)", client.get("/metrics").text, re.M)[1])


@pytest.fixture(scope="module")
def client(victim, tmp_path_factory):
    options = ("--repair", "auto", "--masked-lm", TINY, "--api-key", "sesame", "--max-body", 100_000, "--max-texts", 50)
    with serving(tmp_path_factory.mktemp("server"), victim, *options) as (client, _, _):
        client.headers.update(KEY)
        yield client


def test_it_answers_as_the_audited_model_in_every_shape(client, victim):
    expected = unswap.pipeline(unswap.defend(victim, unswap.AutoRepair(model=TINY)))

    def check(found, text, **options):
        wanted = expected(text, top_k=None, **options)
        assert [entry["label"] for entry in found] == [entry["label"] for entry in wanted]
        assert [entry["score"] for entry in found] == pytest.approx([entry["score"] for entry in wanted], abs=1e-4)

    def predict(inputs, **more):
        return client.post("/predict", json={"inputs": inputs, **more}).raise_for_status().json()

    text, pair = "The movie was wond\u0435rful.", {"text": "A dull film", "text_pair": "It was gr\u0435at"}
    check(predict(text), text)
    check(predict([text], raw_scores=True), text, function_to_apply="none")
    check(predict(list(pair.values())), pair)
    batch = predict([[text], list(pair.values()), *([review] for review, _ in REVIEWS), ["great " * 900]])
    for found, own in zip(batch, [text, pair, *(review for review, _ in REVIEWS), "great " * 900], strict=True):
        check(found, own)


def test_repair_returns_text_edits_and_suspicion(client):
    texts = ["It was gr\u0435at fun", "It was fun"]
    found = client.post("/repair", json={"inputs": texts}).json()
    assert found == [result.to_json() for result in unswap.AutoRepair(model=TINY)(texts)]
    assert found[0]["repaired_text"] == "It was great fun" and found[0]["suspicion"] > found[1]["suspicion"]
    assert client.post("/repair", json={"inputs": texts[0]}).json() == found[0]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"inputs": ["secret", "b", "c"]}, 422),
        ({"inputs": []}, 422),
        ({"text": "secret"}, 422),
        ({"inputs": "secret" * 4000}, 422),
        ({"inputs": "secret", "truncation_direction": "Left"}, 422),
        ({"inputs": [["secret"]] * 51}, 413),
        ({"inputs": "secret " * 900, "truncate": False}, 413),
        ({"inputs": ["secret " * 900, "ok"], "truncate": False}, 413),
        ({"inputs": "secret" + "!" * 900, "truncate": False}, 413),
        ({"inputs": [["ok"]] * 40 + [["secret " * 900]], "truncate": False}, 413),
        ({"inputs": "secret" * 20_000}, 413),
    ],
)
def test_refusals_quote_nothing(client, body, status):
    answer = client.post("/predict", json=body)
    assert answer.status_code == status and "secret" not in answer.text


def test_a_text_that_fits_passes_without_truncation(client):
    assert client.post("/predict", json={"inputs": ["A film", "It was fun!"], "truncate": False}).status_code == 200


def test_a_body_without_a_length_is_limited_too(client):
    chunks = (b" " * 10_000 for _ in range(11))
    assert client.post("/predict", content=chunks, headers={"Content-Type": "application/json"}).status_code == 413


def test_only_health_needs_no_key(client):
    wrong = {"Authorization": "Bearer sesam"}
    assert client.get("/health", headers=wrong).status_code == 200
    assert {client.get(path, headers=wrong).status_code for path in ("/metrics", "/openapi.json")} == {401}
    assert client.post("/predict", json={"inputs": "a"}, headers=wrong).status_code == 401


def test_schemathesis_finds_no_fault(client, tmp_path):
    options = ["--checks", "not_a_server_error,response_schema_conformance", "--max-examples", "40", "--seed", "0"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", *options]
    done = subprocess.run(
        [*command, "-H", "Authorization: Bearer sesame"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and re.search(r"Tested: 4", done.stdout), done.stdout + done.stderr


def test_a_full_queue_a_bad_batch_mate_and_sigterm(tmp_path):
    (tmp_path / "guard.py").write_text(GUARD)
    with serving(tmp_path, "guard:model", "--max-queue", 5) as (client, process, log), ThreadPoolExecutor(5) as pool:

        def send(text):
            return client.post("/predict?q=poison", json={"inputs": text, "raw_scores": True})

        def accepted(text):
            before = metric(client, "unswap_queue_places")
            answer = pool.submit(send, text)
            until(lambda: metric(client, "unswap_queue_places") > before)
            return answer

        answers = [accepted(text) for text in ("wait", "aa", "poison", "bbb", "cccc")]
        refused = send("one too many")
        assert (refused.status_code, refused.json()["error_type"]) == (429, "Overloaded")
        (tmp_path / "go").touch()
        assert [answer.result().status_code for answer in answers] == [200, 200, 424, 200, 200]
        assert [answers[index].result().json()[0]["score"] for index in (1, 3, 4)] == [2, 3, 4]
        assert metric(client, "unswap_batch_requests_count") == 2

        (tmp_path / "go").unlink()
        late = [accepted("wait"), accepted("after")]
        process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        (tmp_path / "go").touch()
        assert [answer.result().status_code for answer in late] == [200, 200]
        process.wait(30)
        assert "ValueError" in log.read_text() and "poison" not in log.read_text() + answers[2].result().text


def test_a_public_address_needs_a_key(command, victim, monkeypatch):
    monkeypatch.delenv("UNSWAP_API_KEY", raising=False)
    code, _, err = command("serve", victim, "--host", "0.0.0.0")
    assert code == 2 and "UNSWAP_API_KEY" in err


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["conftest:keywords", "--masked-lm", TINY], "--masked-lm"),
        (["conftest:keywords", "--precision", "int8"], "--precision"),
        (["conftest:keywords", "--device", "cpu"], "--device"),
        (["--repair", ".", "--masked-lm", TINY], "--masked-lm"),
        (["conftest:keywords", "--threshold", "0.5"], "threshold"),
        (["conftest:keywords", "--read-timeout", "0"], "--read-timeout"),
        (["--repair", "auto", "--labels", "ham,spam"], "--labels"),
        (["--repair", "auto", "--output", "logits"], "--output"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(command, monkeypatch, arguments, named):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("unswap.repairs.denoiser.Denoiser.__post_init__", lambda _: None)  # any folder will do
    code, _, err = command("serve", *arguments, "--port", 0)
    assert code == 2 and named in err


def independent_scores(texts):
    return [[0.8, 0.7] for _ in texts]


def test_ambiguous_scores_stop_the_start_until_the_output_is_named(command, monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    arguments = ("serve", "test_server:independent_scores", "--port", 0)
    code, _, err = command(*arguments)
    assert code == 2 and "--output" in err
    assert command(*arguments, "--output", "logits")[0] == 0


MODERATION = """
def model(texts):
    return [{"toxic": 0.9, "insult": 0.6} for _ in texts]
"""


def test_cut_offs_show_in_a_multi_label_models_answer(tmp_path):
    (tmp_path / "moderation.py").write_text(MODERATION)
    with serving(tmp_path, "moderation:model", "--cutoff", "toxic=0.95") as (client, _, _):
        assert client.post("/predict", json={"inputs": "a text"}).json() == [
            {"label": "insult", "score": pytest.approx(0.6), "flagged": True},
            {"label": "toxic", "score": pytest.approx(0.9), "flagged": False},
        ]
