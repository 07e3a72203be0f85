"""A real model behind llama.cpp's OpenAI-compatible server."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

from tests.support.llama_weights import weights

HOST = "127.0.0.1"
START_SECONDS = 120


@contextmanager
def llama_server(context: int = 4096) -> Iterator[str]:
    """Yields the base URL of a server with room for `context` tokens, which it rounds up to a multiple of 256."""
    program = shutil.which("llama-server")
    if program is None:
        pytest.skip(
            "llama-server is not on PATH. Install llama.cpp, as in `brew install llama.cpp` "
            "or `conda install -c conda-forge llama.cpp`."
        )
    model = weights()
    port = _free_port()
    options = {"--model": model, "--host": HOST, "--port": port, "--ctx-size": context, "--parallel": 1}
    # conda-forge's build is slow at float16, the default: this cache writes an answer three times as fast.
    options |= {"--cache-type-k": "q8_0", "--cache-type-v": "q8_0"}
    command = [program, *(str(word) for option in options.items() for word in option)]
    # The server also reads options from the environment, where a developer may have some for their own use.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("LLAMA_")}
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with (
            log.open("wb") as output,
            subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server,
        ):
            try:
                _wait_until_healthy(server, port, log)
                yield f"http://{HOST}:{port}/v1"
            finally:
                server.kill()


def _free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def _wait_until_healthy(server, port, log):
    deadline = time.monotonic() + START_SECONDS
    while not _healthy(port):
        if server.poll() is not None:
            raise _failure(f"exited with status {server.returncode}", log)
        if time.monotonic() > deadline:
            raise _failure(f"was not healthy after {START_SECONDS} seconds", log)
        time.sleep(0.05)


def _healthy(port):
    # Unlike urllib, http.client ignores proxy settings.
    with closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/health")
            with connection.getresponse() as response:
                return response.status == 200
        except (OSError, HTTPException):
            return False


def _failure(what, log):
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    return RuntimeError("\n".join([f"llama-server {what}. Its log ends:", *lines[-30:]]))
