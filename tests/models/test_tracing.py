import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from flowkit import Flow, action

pytestmark = pytest.mark.anyio


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # The public way works once in a process.
    return exporter.get_finished_spans


@pytest.fixture
async def chat(bot, llm, shop):
    llm.understands("other").calls(("find_order", {"order_id": "AB-1234"})).says("It cost forty.", reasoning="Hm.")
    return await bot(shop.refund(), model=llm, tools=[shop.find_order])


async def test_turns_nodes_tools_model_calls_and_handoffs_have_spans_with_no_content(chat, spans):
    await chat.send("price of the kettle", "refund EF-9012, late")
    names = {span.context.span_id: span.name for span in spans()}
    tree = [(span.name, names[span.parent.span_id] if span.parent else None) for span in spans()]
    turn = "invoke_agent support"
    assert tree[:5] == [
        ("chat scripted", turn),
        ("chat scripted", turn),
        ("execute_tool find_order", turn),
        ("chat scripted", turn),
        (turn, None),
    ]
    assert {
        ("execute_tool find_order", "node refund.order"),
        ("node refund.order", turn),
        ("handoff human", turn),
    } < set(tree)
    chat_span = spans()[3]
    assert chat_span.kind is trace.SpanKind.CLIENT
    assert {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "flowkit",
        "gen_ai.request.model": "scripted",
        "gen_ai.conversation.id": "c1",
        "gen_ai.usage.output_tokens": 4,
        "gen_ai.usage.reasoning.output_tokens": 1,
    }.items() <= dict(chat_span.attributes).items()
    everything = "".join(span.to_json() for span in spans())
    assert not any(text in everything for text in ("kettle", "AB-1234", "EF-9012", "forty", "large refund"))


async def test_content_is_recorded_when_the_host_asks_for_it(chat, spans, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    await chat.send("price of the kettle")
    _, _, call, answer, _ = (span.attributes for span in spans())
    assert call["gen_ai.tool.call.arguments"] == '{"order_id": "AB-1234"}'
    assert ("kettle" in answer["gen_ai.input.messages"], "forty" in answer["gen_ai.output.messages"]) == (True, True)


async def test_a_failure_is_marked_by_its_kind_alone(bot, llm, spans):
    def explode():
        raise KeyError("ann@example.com")

    chat = await bot(Flow("f", action("a", explode)), model=llm.fails("timeout"), instructions="Help.")
    await chat.send("a story")
    await chat.start()
    failed = [(span.name, span.attributes["error.type"]) for span in spans() if not span.status.is_ok]
    assert failed[:2] == [("chat scripted", "timeout"), ("execute_tool explode", "KeyError")]
    assert "example.com" not in "".join(span.to_json() for span in spans())
