"""Flame graphs, against speedscope's schema and in its app."""

import json
from pathlib import Path

import jsonschema
import pytest
from playwright.sync_api import expect

APP = Path(__file__).parent / "node_modules/speedscope/dist/release"
NEEDS_WEBGL = True


@pytest.mark.parametrize("path", ["reduce", "transpose/traces/timing"])
def test_the_file_follows_the_published_schema(export, fixtures, path):
    file = json.loads(export(fixtures / path, "speedscope").read_text())
    schema = json.loads((APP / "file-format-schema.json").read_text())
    jsonschema.validate(file, schema)
    file["profiles"][0]["unit"] = "cycles"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(file, schema)


@pytest.mark.parametrize("kind", ["speedscope", "folded"])
def test_the_app_shows_the_emulators_cycles(visit, export, fixtures, kind):
    expected = json.loads((fixtures / "reduce/expected/markers.reduce_sum.json").read_text())
    page = visit(APP, {})
    page.set_input_files("#file", export(fixtures / "reduce" / expected["capture"], kind))
    page.get_by_text("Sandwich").click()
    for name in {scope["stack"][-1] for scope in expected["scopes"]}:
        scopes = [scope for scope in expected["scopes"] if scope["stack"][-1] == name]
        cells = page.locator("tr", has=page.get_by_text(name, exact=True)).locator("td")
        for column, key in enumerate(["inclusive", "exclusive"]):
            expect(cells.nth(column)).to_contain_text(f"{sum(scope[key] for scope in scopes):,} (", timeout=60_000)
