"""Just enough of an editor to time the server."""

import ctypes
import json
import os
import select
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from results import require


def processor_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    require(ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0, "the process ended")
    return time.clock_gettime(clock.value)


class Editor:
    """Starts a server on a folder, and opens one file."""

    def __init__(self, binary: Path, root: Path, source: Path) -> None:
        self.started = time.perf_counter()
        self.process = subprocess.Popen([binary, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.document = {"uri": source.as_uri()}
        self.status: dict[str, Any] = {"state": "loading", "captures": 0}
        self.unread, self.serial = bytearray(), 0
        self.request("initialize", {"processId": os.getpid(), "rootUri": root.as_uri(), "capabilities": {}})
        self.notify("initialized", {})
        opened = {"languageId": "cpp", "version": 0, "text": source.read_text()}
        self.notify("textDocument/didOpen", {"textDocument": self.document | opened})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def notify(self, method: str, params: object, **fields: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, seconds: float) -> Any:
        """The next message, or None if there is none in time."""
        assert self.process.stdout
        while True:
            start = self.unread.find(b"\r\n\r\n") + 4
            if start >= 4 and len(self.unread) >= (end := start + int(self.unread[:start].split()[1])):
                message = json.loads(self.unread[start:end])
                del self.unread[:end]
                if message.get("method") == "wavelens/status":
                    self.status = message["params"]
                return message
            if not select.select([self.process.stdout], [], [], max(0, seconds))[0]:
                return None
            chunk = os.read(self.process.stdout.fileno(), 1 << 16)
            require(chunk, "the server ended")
            self.unread += chunk

    def ask(self, method: str, params: object) -> None:
        """Sends a request without waiting for its answer."""
        self.serial += 1
        self.notify(method, params, id=self.serial)

    def request(self, method: str, params: object) -> Any:
        self.ask(method, params)
        while True:
            message = self.receive(60)
            require(message, f"no answer to {method}")
            if "method" not in message and message["id"] == self.serial:
                return message["result"]

    def pause(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self.receive(end - time.perf_counter())

    def wait(self, condition: Callable[[], object]) -> float:
        """Tries again after each new status, as editors do. Gives the time at which it held."""
        while True:
            seen = self.status
            if condition():
                return time.perf_counter()
            while self.status is seen:
                require(self.receive(60), "the server fell silent")

    def wait_until_ready(self) -> float:
        return self.wait(lambda: self.status["state"] == "ready")

    def hints(self) -> list[Any]:
        everything = {"start": {"line": 0, "character": 0}, "end": {"line": 100_000, "character": 0}}
        return self.request("textDocument/inlayHint", {"textDocument": self.document, "range": everything}) or []

    def hover(self, line: int) -> Any:
        position = {"line": line, "character": 4}
        return self.request("textDocument/hover", {"textDocument": self.document, "position": position})

    def insert(self, line: int, text: str) -> None:
        start = {"line": line, "character": 0}
        change = {"range": {"start": start, "end": start}, "text": text}
        document = self.document | {"version": self.serial}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def account(self, file: str, key: str) -> int:
        """A figure that Linux keeps of the server."""
        lines = Path(f"/proc/{self.process.pid}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(key))

    def resident_mib(self) -> float:
        return self.account("status", "VmRSS") / 1024

    def peak_mib(self) -> float:
        return self.account("status", "VmHWM") / 1024

    def bytes_read(self) -> int:
        return self.account("io", "rchar")

    def processor_seconds(self) -> float:
        return processor_seconds(self.process.pid)
