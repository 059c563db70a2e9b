"""What the Dockerfile says, for tests that run it without a Docker engine."""

import json
import os
import re
import shlex
from pathlib import Path
from string import Template

ROOT = Path(__file__).parents[2]


def instructions():
    """(keyword, argument) for each instruction of each stage."""
    text = re.sub(r"^\s*#.*\n", "", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE)
    return [tuple(line.split(maxsplit=1)) for line in text.replace("\\\n", "").splitlines() if line]


def last(keyword):
    return [argument for word, argument in instructions() if word == keyword][-1]


def variables(argument):
    """The variables that an ENV instruction sets."""
    pairs = (pair.split("=", 1) for pair in shlex.split(argument))
    return {name: Template(value).substitute(os.environ) for name, value in pairs}


def entrypoint():
    return json.loads(last("ENTRYPOINT"))


def health_check():
    return json.loads(last("HEALTHCHECK").partition("CMD")[2])


def default_command():
    return json.loads(last("CMD"))
