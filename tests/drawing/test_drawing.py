import re
from xml.etree import ElementTree

from flowkit import END, REVIEW, Agent, Flow, action, call, confirm, decide, handoff, reply
from flowkit.drawing.charts import charts_of
from flowkit.drawing.mermaid import mermaid
from flowkit.drawing.svg import svg

INNER = Flow("inner", reply("hello", "x"))
OUTER = Flow(
    "outer",
    call("greeted", INNER),
    confirm("check", "?", on_no="greeted"),
    action("paid", lambda: 1, on_error=REVIEW),
    decide("size", {"over": "paid > 9"}, otherwise=END),
    handoff("over", to="billing"),
)
TEAM = [Agent("triage", flows=[OUTER], handoffs=["billing"]), Agent("billing", handoffs=["triage"])]


def texts(drawing):
    return [element.text for element in ElementTree.fromstring(drawing).iter("{http://www.w3.org/2000/svg}text")]


def test_mermaid_has_the_team_and_every_way_that_can_be_taken():
    assert [line.strip() for line in mermaid(charts_of(TEAM)).splitlines() if "->" in line] == [
        'c0n0 -->|"outer"| c0n1',
        "c0n1 -.-> c0n0",
        "c1n0 --> c1n1",
        'c1n1 -->|"yes"| c1n2',
        'c1n1 -->|"no"| c1n0',
        "c1n2 --> c1n3",
        'c1n2 -.->|"error"| c1n2e1(["staff review"])',
        'c1n3 -->|"paid #62; 9"| c1n4',
        'c1n3 -->|"otherwise"| c1n3e1(["end"])',
        'c2n0 --> c2n0e0(["end"])',
    ]


def test_one_flow_is_drawn_with_those_that_it_calls():
    assert [chart.title for chart in charts_of(TEAM, OUTER)] == ["outer", "inner"]


def test_svg_labels_every_branch():
    assert {"yes", "no", "error", "staff review", "paid > 9", "otherwise", "end"} <= set(texts(svg(charts_of(TEAM))))


def test_an_authors_words_stay_text():
    name = '"]<b>&`é`%%'
    charts = charts_of([Agent("a", flows=[Flow(name, reply(name, "x"), reply("end", "y"), description="\0\ud800")])])
    assert texts(svg(charts)).count(name) == 2 and svg(charts).isascii()
    quoted = re.findall(r'"([^"]*)"', mermaid(charts))
    assert not set("<]&`%") & set("".join(quoted).replace("<br>", ""))
    assert re.sub(r"#(\d+);", lambda match: chr(int(match[1])), quoted[0]) == name
