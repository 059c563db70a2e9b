"""Every `sh` and `python` block of the README and the manual runs, in the order of its page.

Blocks that start servers or containers are fenced as `shell`; other tests cover those commands.
"""

import io
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import polars as pl
import pytest

from svmd import Client
from tests.conftest import ROOT
from tests.docs import tables
from tests.svmd_core.texts import messages

pytestmark = pytest.mark.slow

PENGUINS = ROOT / "service" / "demo" / "penguins.csv"
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    p for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(p.read_text())
]


@pytest.fixture(scope="module")
def demo(start_module_server):
    server = start_module_server(workers=1, demo=True)
    server.wait_for_log("curl")
    return server


def provide(page, folder, client, dataset, birds):
    """What the page takes for granted that the reader has."""
    (folder / "service").symlink_to(ROOT / "service")
    for name in ("penguins.csv", "new-rows.csv", "sales.csv"):
        (folder / name).symlink_to(PENGUINS)
    match page.stem:
        case "inference-protocol":
            client.train(dataset, model="iris", target="species", features=MEASURES)
            fruit = b"grams,colour,fruit\n150,red,apple\n60,purple,plum\n"
            client.train(client.datasets.upload(io.BytesIO(fruit)), model="fruit", target="fruit")
        case "text":
            texts, topics = messages()
            labels = ["spam" if topic == "billing" else "ham" for topic in topics]
            pl.DataFrame({"label": labels, "message": texts}).write_csv(folder / "messages.csv")
        case "model-selection" | "thresholds":
            for name, text in tables.examples_of_judging().items():
                (folder / name).write_text(text)
        case "networks":
            client.train(dataset, model=birds, target="species", learner={"type": "rbf_network"})
        case "libsvm":
            (folder / "rows.txt").write_text("1 1:39 2:18 3:181 4:3750\n2 1:47 2:15 3:218 4:4950\n")
            client.train(dataset, model=birds, target="species", features=MEASURES)
            return (
                "svm-scale -s heart.range rows.txt > heart && svm-train -q heart\n"
                f"svmd export {birds} --format libsvm\n"
            )
    return ""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, demo, tmp_path):
    # Pages that each make a first version of `birds` share the server.
    birds = f"birds{PAGES.index(page)}"
    with Client(demo.url) as client:
        dataset = client.datasets.upload(PENGUINS)
        preparation = provide(page, tmp_path, client, dataset, birds)
    (tmp_path / ".curlrc").write_text("--silent\n--show-error\n--fail-with-body\n")
    # A checkout's environment, of which the examples need only the commands.
    activate = tmp_path / ".venv" / "bin" / "activate"
    activate.parent.mkdir(parents=True)
    activate.touch()
    environment = {name: value for name, value in os.environ.items() if "SVMD_" not in name}
    environment |= {"SVMD_URL": demo.url, "CURL_HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}

    for language, code in [("sh", preparation), *BLOCK.findall(page.read_text())]:
        code = code.replace("localhost:8000", demo.url.removeprefix("http://"))
        code = re.sub(r"\bbirds\b", birds, code.replace("ds_…", dataset.id))
        done = subprocess.run(
            command_for(language, code),
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
        for shown in re.findall(r"^# ({.*})$", code, re.MULTILINE):
            assert re.search(".*".join(map(re.escape, shown.split("…"))), done.stdout), done.stdout


def command_for(language, code):
    if language == "sh":
        return ["bash", "-euc", f'svmd() {{ "{sys.executable}" -m svmd "$@"; }}\n{code}']
    if "await " in code:
        code = f"import asyncio\nasync def main():\n{textwrap.indent(code, ' ')}asyncio.run(main())"
    outside = re.search("tritonclient|kserve", code)
    python = ROOT / ".venv-clients" / "bin" / "python" if outside else Path(sys.executable)
    if not python.exists():
        pytest.skip("run `scripts/peers clients` first")
    return [python, "-c", code]
