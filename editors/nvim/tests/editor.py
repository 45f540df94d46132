"""Neovim in a pane, with the plugin installed as docs/editors/neovim.md says."""

import re
import time
from pathlib import Path

from pane import Pane
from project import Project, write

PLUGIN = Path(__file__).resolve().parents[1]


class Neovim(Pane):
    def __init__(
        self,
        binary: str,
        project: Project,
        *arguments: str,
        setup: str = "require('wavelens').setup()",
        cwd: Path | None = None,
        size: tuple[int, int] = (170, 72),
    ) -> None:
        package = project.home / ".local/share/nvim/site/pack/wavelens/start/wavelens"
        if not package.exists():
            package.parent.mkdir(parents=True)
            package.symlink_to(PLUGIN)
        write(project.home / ".config/nvim/init.lua", (PLUGIN / "tests/init.lua").read_text() + setup)
        super().__init__(["env", binary, *arguments], cwd or project.folder, project.env, size)

    def at(self, file: str, number: int) -> None:
        """Waits for a status line that shows the cursor on that line."""
        self.see(rf"^ {re.escape(file)}:{number}\b")

    def loaded(self) -> None:
        """Waits until the server has read every capture that was there at its start."""
        self.see_only(r"wavelens: .* (ago|just now)", r"wavelens: .*loading")

    def ask(self, number: int, keys: str, pattern: str) -> None:
        """Goes to a line and types keys that open a window, until one shows the pattern.

        A window is not redrawn, so this is for answers that are still on their way.
        """

        def shows() -> bool:
            mark = time.monotonic_ns()
            self.command(f"execute 'fclose!' | call cursor({number}, 1) | echo 'asked' {mark}")
            self.see(f"^asked {mark}")
            self.type(keys)
            return self.shows_soon(pattern)

        self.until(pattern, shows)

    def pick(self, pattern: str) -> None:
        """Chooses the first entry of `vim.ui.select` that matches."""
        self.see(r"Type number and <Enter>")
        self.type(self.see(rf"^(\d+): .*{pattern}")[1] + "\r")

    def errors(self) -> re.Match[str] | None:
        return self.find(r"stack traceback|offset_encodings|Error (executing|detected|in )|\bE5\d\d\d\b")
