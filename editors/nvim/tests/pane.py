"""A program in a tmux pane. Tests assert on what is drawn there, since an editor can hold a hint and not show it."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Only a failing test waits this long.
PATIENCE = float(os.environ.get("WAVELENS_PATIENCE", "60"))


class Pane:
    def __init__(self, command: list[str], cwd: Path, env: dict[str, str], size: tuple[int, int]) -> None:
        # The path of a socket must be short, which pytest's folders are not.
        self._folder = Path(tempfile.mkdtemp(prefix="pane"))
        self._env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/sh", **env}
        columns, rows = size
        self._tmux(
            *("start-server", ";", "set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off", ";"),
            *("set", "-s", "escape-time", "0", ";"),
            *("new-session", "-d", "-x", str(columns), "-y", str(rows), "-c", str(cwd), *command),
        )

    def _tmux(self, *arguments: str) -> str:
        command = ["tmux", "-S", str(self._folder / "socket"), "-u", "-f", "/dev/null", *arguments]
        return subprocess.run(command, env=self._env, check=True, capture_output=True, encoding="utf-8").stdout

    def close(self) -> None:
        self._tmux("kill-server")
        shutil.rmtree(self._folder)

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def text(self) -> str:
        return self._tmux("capture-pane", "-p")

    def coloured(self) -> str:
        """The screen with its escape sequences."""
        # The colours of underlines are removed, because rich would take them for other attributes.
        return re.sub(r"\x1b\[58[;:][\d;:]*m", "", self._tmux("capture-pane", "-p", "-e", "-N"))

    def press(self, *keys: str) -> None:
        self._tmux("send-keys", *keys)

    def type(self, text: str) -> None:
        # Keys are sent in hexadecimal, because tmux reads a final semicolon as the end of its own command.
        self._tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def command(self, text: str) -> None:
        self.type(f":{text}\r")

    def until(self, what: str, condition: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"waited in vain for {what}:\n{self.text()}"
            time.sleep(0.05)
        return result

    def find(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.text(), re.MULTILINE)

    def see(self, pattern: str) -> re.Match[str]:
        return self.until(pattern, lambda: self.find(pattern))

    def shows_soon(self, pattern: str) -> bool:
        """Waits only briefly for the pattern, because the caller will ask the editor again."""
        deadline = time.monotonic() + 8
        while not (found := self.find(pattern)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return bool(found)

    def see_only(self, present: str, absent: str) -> None:
        """Waits for one screen with the first pattern and without the second, so that a blank one does not pass."""

        def holds() -> bool:
            screen = self.text()
            return bool(re.search(present, screen, re.MULTILINE)) and not re.search(absent, screen, re.MULTILINE)

        self.until(f"{present} without {absent}", holds)


def line(number: int, pattern: str) -> str:
    """A pattern for something on the row that shows a source line, after a sign column and the line's number."""
    return rf"^.{{0,2}} *\b{number} .*{pattern}"
