"""llama.cpp's own suite and server, and SmolLM2."""

import http.client
import json
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from llama_host import BUILDS, PROGRAMS, distance, environment, logits

MODEL = BUILDS / "downloads/smollm2/Q4_0.gguf"


def test_smollm2_has_one_digest():
    usual = logits(MODEL, 320)
    assert distance(usual[:32], logits(MODEL, 32, ours=False)) < 0.1
    for arguments in [("alone", 1, 2), ("streams", 64, 2), ("crowded", 13, 1), ("restored", 29, 2)]:
        assert logits(MODEL, 320, *arguments).tobytes() == usual.tobytes(), arguments
    assert logits(MODEL, 16, isa="portable").tobytes() == usual[:16].tobytes()


class Local(http.client.HTTPConnection):
    def __init__(self, address):
        super().__init__("localhost")
        self.address = str(address)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.address)


def ask(address, path, body=None):
    connection = Local(address)
    connection.request("POST" if body else "GET", path, body and json.dumps(body))
    response = connection.getresponse()
    return response.status, json.loads(response.read())


@pytest.fixture
def server(tmp_path):
    """With its default cache, which all slots share."""
    address = tmp_path / "server.sock"
    line = [PROGRAMS / "llama-server", "-m", MODEL, "-dev", "LANEWISE", "--host", address]
    with subprocess.Popen(line, env=environment(), stderr=subprocess.DEVNULL) as process:
        try:
            while not address.exists() or ask(address, "/health")[0] != 200:
                assert process.poll() is None
                time.sleep(0.1)
            yield address
        finally:
            process.kill()


def test_concurrent_requests_give_one_text(server):
    def complete(prompt):
        body = {"prompt": prompt, "temperature": 0, "n_predict": 200, "n_probs": 1}
        answer = ask(server, "/completion", body | {"ignore_eos": True})[1]
        return answer["content"], tuple(x["logprob"] for x in answer["completion_probabilities"])

    prompt = "Tell me at length about the history of the lighthouse and its keepers. " * 8
    others = [f"{n} ways to cook rice are these, in order of difficulty: " * n for n in range(3, 9)]
    with ThreadPoolExecutor(10) as pool:
        answers = set(pool.map(complete, [prompt] * 10))
        assert len(answers) == 1
        # Other prompts scatter the cells, and send this one to the prompt cache and back.
        mixed = list(pool.map(complete, [x for other in others for x in (other, prompt)]))
    assert set(mixed[1::2]) | {complete(prompt)} == answers


def test_passes_the_hosts_suite():
    line = [PROGRAMS / "test-backend-ops", "-b", "LANEWISE", "-j", "2"]
    result = subprocess.run(line, env=environment(), capture_output=True, text=True, check=False)
    failures = [line for line in result.stdout.splitlines() if "FAIL" in line]
    assert (result.returncode, failures) == (0, [])
    assert int(re.findall(r"(\d+)/\d+ tests passed", result.stdout)[0]) > 9000
