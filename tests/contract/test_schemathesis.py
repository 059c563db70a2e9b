"""Requests generated from the OpenAPI document get no 500, and no reply outside that document."""

import json
import subprocess
import sys

import pytest

from tests.service.api import Api, ok

pytestmark = pytest.mark.slow

KEY = "the-admin-key"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def test_generated_requests(start_server, tmp_path):
    server = start_server(workers=1, admin_key=KEY, log_level="warning")
    with Api(server.url, KEY) as api:
        # What the document's examples name, so that generated requests get past the 404s.
        dataset = api.table(
            grams=[150, 170, 60, 55], colour=["red"] * 4, y=["apple"] * 2 + ["plum"] * 2
        )
        api.train(dataset, model="fruit", learner={"probability": True})
        ok(api.put("/models/fruit/aliases/keep", json={"version": 1}))
        document = json.dumps(ok(api.get("/openapi.json"))).replace("ds_REPLACE_ME", dataset)
    (tmp_path / "openapi.json").write_text(document)
    (tmp_path / "schemathesis.toml").write_text(
        # A generated wait could hold a request for ten minutes.
        '[parameters]\n"query.wait" = 0\n'
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", server.url]
    command += ["--header", f"Authorization: Bearer {KEY}", "--checks", ",".join(CHECKS)]
    command += ["--phases", "examples,coverage,fuzzing", "--max-examples", "20", "--seed", "1"]
    command += ["--generation-database", "none", "--suppress-health-check", "all"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
