"""The configuration of docs/editors/helix.md in the real editor: WAVELENS_HELIX, or `hx`."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from pane import Pane, line
from project import Project

# A bare escape byte and the key after it would be read as one key with Alt.
ESCAPE = "\x1b[27u"


@pytest.fixture
def project(tmp_path: Path) -> Project:
    project = Project(tmp_path)
    project.add_sources()
    project.add_clangd()
    settings = project.home / ".config/helix"
    settings.mkdir(parents=True)
    for path in Path(__file__).parents[1].glob("*.toml"):
        shutil.copy(path, settings)
    return project


@pytest.fixture
def helix(project: Project) -> Iterator[Pane]:
    pane = Pane([os.environ.get("WAVELENS_HELIX", "hx"), "transpose.hip"], project.folder, project.env, (200, 90))
    yield pane
    pane.close()


def ask(helix: Pane, keys: str, pattern: str) -> None:
    """Helix asks only after a key, and never redraws an answer, so this asks until the captures are loaded."""

    def shows() -> bool:
        helix.type(ESCAPE)
        helix.see_only(r"^ NOR ", r"┌|\[\d/2\]|0x0080")
        helix.type(keys)
        return helix.shows_soon(pattern)

    helix.until(pattern, shows)


def test_findings_hints_hovers_and_symbols(project: Project, helix: Pane) -> None:
    helix.see(r"^ NOR .*transpose\.hip")
    project.add_runs("timing")
    helix.see(line(39, "32-way LDS bank conflict"))
    project.add_runs("markers", "addresses")
    helix.see(line(16, "[Uu]ncoalesced"))

    # Helix keeps its hints until the text changes: add a line, and undo that.
    ask(helix, "[ u", line(39, r" 31% 1\.3k cyc .*32-way"))
    helix.see(line(16, " 70% "))

    ask(helix, "39ggfv k", r"\[1/2\][\s\S]*31% of[\s\S]*32-way LDS bank conflict[\s\S]*0x0080")
    helix.press("M-n")
    helix.see("Type: const float")

    ask(helix, " Sload_tile", r"> +\w+ +load_tile<32> +28%")
    helix.press("Enter")
    helix.see(r"^ NOR .*matrix\.h .* 20:\d+")
