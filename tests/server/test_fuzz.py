"""Schemathesis, seeded, against the OpenAPI document of a real `flowkit serve`."""

import subprocess
import sys
from pathlib import Path

from tests.support.serving import ANA, served


def test_no_request_gets_a_5xx_or_an_answer_that_the_document_does_not_describe(tmp_path):
    with served(tmp_path) as server:
        # Ids that exist, so that requests get past the first look-up.
        server.post("/v1/conversations/held/messages", {"text": "I want a person"})
        [item] = server.post("/v1/flows/payout/runs", {"values": {"amount": 1}})["interrupts"]
        known = {"conversation_id": "held", "interrupt_id": item["id"], "flow": "gift"}
        lines = [f'[dictionaries.{name}]\nvalues = ["{value}"]' for name, value in known.items()]
        lines += [
            "[parameters]",
            *(f'"path.{name}" = {{ dictionary = "{name}", probability = 0.7 }}' for name in known),
        ]
        (tmp_path / "schemathesis.toml").write_text("\n".join(lines))
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {ANA}", "--seed", "1", "--max-examples", "12"),
            *("--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"),
            *("--phases", "coverage,fuzzing", "--generation-database", "none", "--no-color"),
            *("--exclude-method", "DELETE"),
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
        assert len(server.get("/v1/conversations", params={"limit": 1000})["items"]) > 5
