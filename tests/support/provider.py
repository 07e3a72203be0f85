"""A stand-in for a hosted model on loopback. It speaks as such services do, and fails as they do."""

import asyncio
import json
from collections import deque
from contextlib import asynccontextmanager, suppress

USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 20,
    "total_tokens": 120,
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens_details": {"reasoning_tokens": 5},
}
_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "stand-in"}


def _begin(writer, status, kind, **headers):
    lines = [f"HTTP/1.1 {status} X", f"content-type: {kind}", "connection: close"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    writer.write(("\r\n".join(lines) + "\r\n\r\n").encode())


def _chunk(writer, delta=None, finish=None, **more):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
    writer.write(
        f"data: {json.dumps({**_HEAD, 'object': 'chat.completion.chunk', 'choices': choices, **more})}\n\n".encode()
    )


def completion(text="", *, reasoning="", calls=(), finish=None):
    """`calls` are names with their arguments, as the text that the model wrote."""
    made = [
        {"index": at, "id": f"c{at}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for at, (name, arguments) in enumerate(calls)
    ]
    finish = finish or ("tool_calls" if calls else "stop")

    async def respond(request, writer):
        if not request.get("stream"):
            _begin(writer, 200, "application/json")
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
            writer.write(
                json.dumps({**_HEAD, "object": "chat.completion", "choices": [choice], "usage": USAGE}).encode()
            )
            return
        _begin(writer, 200, "text/event-stream")
        deltas = [{"reasoning_content": reasoning}] if reasoning else []
        deltas += [{"content": text[at : at + 5]} for at in range(0, len(text), 5)]
        for delta in (*deltas, *({"tool_calls": [call]} for call in made)):
            _chunk(writer, delta)
        _chunk(writer, {}, finish)
        _chunk(writer, usage=USAGE)
        writer.write(b"data: [DONE]\n\n")

    return respond


def raw(status, body, kind="application/json", **headers):
    async def respond(request, writer):
        _begin(writer, status, kind, **headers)
        writer.write(body.encode())

    return respond


def error(status, message, *, kind="error", **headers):
    return raw(status, json.dumps({"error": {"message": message, "type": kind, "code": status}}), **headers)


def half(then):
    """A stream that begins well, and `then` closes, is reset, stalls, reports an error, or never ends."""

    async def respond(request, writer):
        _begin(writer, 200, "text/event-stream")
        _chunk(writer, {"content": "Your balance is one "})
        await writer.drain()
        if then == "reset":
            writer.transport.abort()
        elif then == "error":
            writer.write(b'data: {"error": {"message": "overloaded", "type": "server_error"}}\n\n')
        elif then == "stall":
            await asyncio.Event().wait()
        while then in ("drip", "flood"):
            _chunk(writer, {"content": "million " * (1 if then == "drip" else 200)})
            await writer.drain()
            await asyncio.sleep(0.02 if then == "drip" else 0)

    return respond


def anthropic_message(text, *, whole=True):
    """A stream of Anthropic's Messages API."""
    usage = {"input_tokens": 9, "output_tokens": 1}
    events = [
        {
            "type": "message_start",
            "message": {"id": "m", "type": "message", "role": "assistant", "model": "x", "content": [], "usage": usage},
        },
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return _named(events if whole else events[:3])


def openai_response(text, *, whole=True):
    """A stream of OpenAI's Responses API."""
    response = {"id": "r", "object": "response", "created_at": 1, "model": "x", "output": []}
    item = {"id": "m", "type": "message", "role": "assistant", "status": "in_progress", "content": []}
    events = [
        {"type": "response.created", "response": {**response, "status": "in_progress"}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_text.delta", "item_id": "m", "output_index": 0, "content_index": 0, "delta": text},
        {"type": "response.completed", "response": {**response, "status": "completed"}},
    ]
    return _named([{**event, "sequence_number": at} for at, event in enumerate(events if whole else events[:3])])


def openai_tool_call(number, name, arguments):
    """A stream of the Responses API that reasons and then calls a tool. It seals its reasoning only if asked to."""

    async def respond(request, writer):
        response = {"id": f"r{number}", "object": "response", "created_at": 1, "model": request["model"], "output": []}
        sealed = f"sealed {number}" if "reasoning.encrypted_content" in request.get("include", ()) else None
        call = {"call_id": f"c{number}", "name": name, "arguments": json.dumps(arguments)}
        items = [
            {"id": f"rs_{number}", "type": "reasoning", "summary": [], "encrypted_content": sealed},
            {"id": f"fc_{number}", "type": "function_call", **call},
        ]
        events = [{"type": "response.created", "response": {**response, "status": "in_progress"}}]
        for at, item in enumerate(items):
            events += [
                {"type": f"response.output_item.{s}", "output_index": at, "item": item} for s in ("added", "done")
            ]
        events += [{"type": "response.completed", "response": {**response, "status": "completed", "output": items}}]
        await _named([{**event, "sequence_number": at} for at, event in enumerate(events)])(request, writer)

    return respond


def _named(events):
    return raw(200, "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events), "text/event-stream")


async def silence(request, writer):
    await asyncio.Event().wait()


async def hang_up(request, writer):
    pass


class Provider:
    def __init__(self):
        self.requests, self.script, self.otherwise = [], deque(), error(400, "not scripted")
        self.url = None

    def will(self, *responses):
        self.script.extend(responses)


@asynccontextmanager
async def serving():
    provider, tasks = Provider(), set()

    async def serve(reader, writer):
        tasks.add(asyncio.current_task())
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            request = json.loads(await reader.readexactly(int(head.split("content-length:")[1].split()[0])))
            provider.requests.append(request)
            await (provider.script.popleft() if provider.script else provider.otherwise)(request, writer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        provider.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        provider.stop = server.close
        try:
            yield provider
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks)
