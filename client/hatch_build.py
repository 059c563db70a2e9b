"""Adds the repository's `svmd/` package to the sdist and the wheel of svmd-client.

A symbolic link would be shorter, but Git on Windows checks a link out as a text file.
"""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddPackage(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("svmd-client has no editable install; leave out -e, or install svmd.")
        here = Path(self.root)
        in_sdist = (here / "PKG-INFO").exists()
        package = (here if in_sdist else here.parent) / "svmd"
        build_data["force_include"][str(package)] = "svmd"
