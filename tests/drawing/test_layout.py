from itertools import combinations

from flowkit import END, HUMAN, Flow, action, confirm, decide, handoff, reply
from flowkit.drawing.layout import layout


def test_every_jump_has_an_arrow_in_a_lane_of_its_own_inside_the_drawing():
    drawing = layout(
        Flow(
            "f",
            decide("a", {"d": "true", "e": "true", HUMAN: "true"}),
            confirm("b", "?", on_no="a"),
            action("c", lambda: None, on_error="e", next="c"),
            reply("d", "x", next=END),
            reply("e", "x", next="a"),
        ),
        ["support"],
    )
    assert {arrow.source + arrow.target for arrow in drawing.arrows} == {"ab", "ad", "ae", "ba", "bc", "cc", "ce", "ea"}
    assert {box.node: box.exits for box in drawing.boxes if box.exits} == {"a": ["human"], "d": ["end"]}
    assert all(0 < x < drawing.width and 0 < y < drawing.height for arrow in drawing.arrows for x, y in arrow.points)
    runs = [(a.points[1][0], sorted((a.points[1][1], a.points[2][1]))) for a in drawing.arrows if len(a.points) == 4]
    assert not any(
        x == other and ys[0] <= more[1] and more[0] <= ys[1] for (x, ys), (other, more) in combinations(runs, 2)
    )


def test_a_way_that_the_engine_never_takes_has_no_arrow():
    flow = Flow("f", action("a", lambda: None, on_denied="c"), handoff("b", to="billing"), reply("c", "x"))
    assert [arrow.source + arrow.target for arrow in layout(flow, ["support"]).arrows] == ["ab"]
    assert [arrow.source + arrow.target for arrow in layout(flow, ["billing"]).arrows] == ["ab", "bc"]
