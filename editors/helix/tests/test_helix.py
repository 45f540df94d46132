"""The configuration of docs/helix.md in the real editor: WAVELENS_HELIX, or `hx`."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from pane import Pane, line
from project import Project


@pytest.fixture
def helix(tmp_path: Path) -> Iterator[Pane]:
    project = Project(tmp_path)
    project.add_sources()
    project.add_clangd()
    project.add_runs("timing", "markers", "addresses")
    settings = project.home / ".config/helix"
    settings.mkdir(parents=True)
    for path in Path(__file__).parents[1].glob("*.toml"):
        shutil.copy(path, settings)
    pane = Pane([os.environ.get("WAVELENS_HELIX", "hx"), "transpose.hip"], project.folder, project.env, (200, 70))
    yield pane
    pane.close()


def test_findings_hints_hovers_and_symbols(helix: Pane) -> None:
    helix.see(line(39, "bank"))
    helix.command("reload")
    helix.see(line(39, r" 31% 1\.3k cyc .*32-way"))

    helix.type("39ggfe k")
    helix.see("32-way LDS bank conflict · ds_read")
    helix.see("0x0080")
    helix.press("M-n")
    helix.see("Type: const float")
    helix.press("Escape")
    helix.see_only(line(39, "value"), "Type: const float")

    helix.type(" Ssync")
    helix.see(r" > .*sync")
    helix.press("Enter")
    helix.see(r"NOR .* 30:\d+")
