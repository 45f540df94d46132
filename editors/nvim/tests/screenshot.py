"""A pane's characters and colours: for asserting on colours, and as a picture."""

import io
import os
import subprocess
import tempfile
from pathlib import Path

from pane import Pane
from PIL import Image
from project import program
from rich.color_triplet import ColorTriplet
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 10
PAGE = f"""<!doctype html><meta charset="utf-8">
<body style="margin: {MARGIN}px; color: {{foreground}}; background: {{background}}">
<pre style="margin: 0; font: 15px/{CELL_HEIGHT}px 'DejaVu Sans Mono'">{{code}}</pre>"""


def style_of(pane: Pane, text: str) -> Style:
    screen = Text.from_ansi(pane.coloured())
    return screen.get_style_at_offset(Console(), screen.plain.index(text)) if text in screen.plain else Style()


def colour_of(pane: Pane, text: str) -> str | None:
    """The colour in which some text is drawn, as `#rrggbb`."""
    colour = style_of(pane, text).color
    return colour.get_truecolor().hex if colour else None


def ground_of(pane: Pane, text: str) -> str | None:
    colour = style_of(pane, text).bgcolor
    return colour.get_truecolor().hex if colour else None


def save(pane: Pane, picture: Path) -> None:
    """Typesets the pane in Chromium. The editor's last row, its command line, is left out."""
    rows = Text.from_ansi(pane.coloured()).split("\n")[: len(pane.text().splitlines()) - 1]
    screen = Text("\n").join(rows)
    columns = max(row.cell_len for row in rows)
    console = Console(record=True, file=io.StringIO(), width=columns, color_system="truecolor")
    console.print(screen, no_wrap=True)

    ground = screen.get_style_at_offset(console, 0).bgcolor
    background = ground.get_truecolor() if ground else ColorTriplet(0, 0, 0)
    theme = TerminalTheme(background, (128, 128, 128), [background] * 8)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        page.write_text(console.export_html(theme=theme, code_format=PAGE, inline_styles=True))
        size = f"{columns * CELL_WIDTH + 3 * MARGIN},{len(rows) * CELL_HEIGHT + 2 * MARGIN}"
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
        flags += ["--disable-component-update", "--disable-sync", "--hide-scrollbars", f"--user-data-dir={folder}"]
        flags += ["--disable-lcd-text"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [program("chromium"), *flags, f"--window-size={size}", f"--screenshot={picture}", page.as_uri()]
        subprocess.run(command, check=True, capture_output=True)
    Image.open(picture).convert("RGB").quantize(256).save(picture, optimize=True)
