"""HTTP calls as JSON: sending one, and replaying a recorded list of them."""

import base64
import io
import json
import re
import zipfile
from collections import defaultdict

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.released.compare import PRECISIONS, reply_differences

_ID = re.compile(r"\b(?:ds|job|key)_[0-9a-f]{24}\b")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_HEADERS = (
    "location",
    "content-disposition",
    "www-authenticate",
    "svmd-model",
    "svmd-version",
    "svmd-next-offset",
)


def connect(url, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)


def encode(content):
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def send(http, request):
    """`request` has `method` and `path`; `content` and each of its `files` are base64."""
    files = {name: (name, base64.b64decode(one)) for name, one in request.get("files", {}).items()}
    return http.request(
        request["method"],
        request["path"],
        headers=request.get("headers"),
        json=request.get("json"),
        content=base64.b64decode(request["content"]) if "content" in request else None,
        files=files or None,
    )


def describe(response, status_only=False):
    """What is pinned of a reply."""
    media_type = response.headers.get("content-type", "").partition(";")[0]
    reply = {"status": response.status_code}
    if response.content:
        reply["media_type"] = media_type
    if status_only:
        if media_type == "application/problem+json":
            reply["code"] = response.json()["code"]
        reply["to_login"] = response.headers.get("location", "").startswith("/console/login")
        return reply
    reply["headers"] = {one: response.headers[one] for one in _HEADERS if one in response.headers}
    if not response.content:
        reply["body"] = None
    elif media_type.endswith("json"):
        reply["body"] = response.json()
    elif media_type == "application/zip":
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            reply["body"] = {name: _member(name, archive.read(name)) for name in archive.namelist()}
    elif media_type == "application/octet-stream":
        reply["body"] = _binary_tensors(response)
    else:
        reply["body"] = _words(response.text)
    return reply


def _member(name, content):
    # A later release may write a later format, so importing is what checks the arrays.
    if name == "pipeline.npz":
        return None
    if name == "svmd.json":
        return {"version": json.loads(content)["version"]}
    return json.loads(content) if name.endswith(".json") else _words(content.decode())


def _binary_tensors(response):
    """For outputs that are all FP64."""
    length = int(response.headers["inference-header-content-length"])
    numbers = memoryview(response.content[length:]).cast("d").tolist()
    return json.loads(response.content[:length]) | {"binary": numbers}


def _words(text):
    """The lines of a CSV or LIBSVM file, with their numbers parsed so that a tolerance applies."""
    return [
        [float(word) if _NUMBER.fullmatch(word) else word for word in re.split("[ ,:]", line)]
        for line in map(str.strip, text.splitlines())
    ]


def metric_names(text):
    """Each sample's name, with its type and its labels' names."""
    return {
        sample.name: {"type": family.type, "labels": sorted(sample.labels)}
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if not sample.name.endswith("_created")
    }


def replay(http, steps, known=()):
    """Send recorded steps in order, and return the differences by topic.

    An id or a secret that a reply creates stands for the recorded one in all that follows.
    The ids in `known` are in the database already, and stand for themselves.
    """
    renamed = {one: one for one in known}
    found = defaultdict(list)
    for step in steps:
        request = _rename(step["request"], renamed)
        reply = describe(send(http, request), status_only="body" not in step["reply"])
        old, new = step["reply"].get("body"), reply.get("body")
        if isinstance(old, dict) and isinstance(new, dict):
            if _ID.fullmatch(str(old.get("id"))) and "id" in new:
                renamed.setdefault(old["id"], new["id"])
            if "secret" in old and "secret" in new:
                renamed[old["secret"]] = new["secret"]
        differences = reply_differences(
            _rename(step["reply"], renamed), reply, PRECISIONS[step["precision"]]
        )
        call = f"{request['method']} {request['path']} {step['about']}".strip()
        found[step["topic"]] += [f"{call}: {difference}" for difference in differences[:5]]
    return dict(found)


def ids_in(steps):
    return set(_ID.findall(json.dumps(steps)))


def _rename(value, renamed):
    text = json.dumps(value)
    for old, new in renamed.items():
        if old != new:
            text = text.replace(old, new)
    return json.loads(text)
