"""A payment back end on loopback that pays and then answers badly, and a tool for it in each HTTP client."""

import socket
import struct
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpx
import requests


class Bank(ThreadingHTTPServer):
    """Each request is a payment. `faults` says how the next ones are answered: stall, drop, reset, cut or a status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.faults, self.keys, self.closing = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def patience(self):
        """Seconds that a client waits, which are few only when no answer is coming."""
        return 0.3 if self.faults[:1] == ["stall"] else 20

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.keys.append(self.headers["Idempotency-Key"])
        fault = self.server.faults.pop(0) if self.server.faults else 200
        if fault == "stall":
            self.server.closing.wait(20)
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault != "drop":
            self.send_response(200 if fault == "cut" else fault)
            self.send_header("Content-Length", "100" if fault == "cut" else "2")
            self.end_headers()
            self.wfile.write(b"R1")

    def log_message(self, *arguments):
        pass


def by_urllib(bank, key):
    request = urllib.request.Request(bank.url, b"", {"Idempotency-Key": key})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=bank.patience) as reply:
            return reply.read().decode()
    except urllib.error.HTTPError as error:
        error.close()
        raise


def by_httpx(bank, key):
    with httpx.Client(timeout=bank.patience, trust_env=False, verify=False) as client:
        return client.post(bank.url, headers={"Idempotency-Key": key}).raise_for_status().text


def by_requests(bank, key):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.post(bank.url, headers={"Idempotency-Key": key}, timeout=bank.patience)
        reply.raise_for_status()
        return reply.text


async def by_async_httpx(bank, key):
    async with httpx.AsyncClient(timeout=bank.patience, trust_env=False, verify=False) as client:
        return (await client.post(bank.url, headers={"Idempotency-Key": key})).raise_for_status().text


async def by_aiohttp(bank, key):
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=bank.patience), raise_for_status=True) as session,
        session.post(bank.url, headers={"Idempotency-Key": key}) as reply,
    ):
        return await reply.text()


CLIENTS = [by_urllib, by_httpx, by_requests, by_async_httpx, by_aiohttp]
