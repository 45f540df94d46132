// The parts that need no editor.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { after, describe, it } from "node:test";
import { contributes } from "../package.json";
import { type Anchor, follow } from "../src/anchor";
import { Latest, Lull } from "../src/pace";
import { findProfiler, findServer, type Search } from "../src/programs";
import { invocation } from "../src/rocprofv3";
import { abridge, age, noIcons, noLinks } from "../src/text";

describe("pacing requests", () => {
  it("cancels each request when the next is made", () => {
    const latest = new Latest();
    const [first, second] = [latest.next(), latest.next()];
    assert.deepEqual([first.aborted, second.aborted], [true, false]);
  });

  it("passes on one change for a burst of keys, and any other at once", ({ mock }) => {
    mock.timers.enable({ apis: ["setTimeout"] });
    const fire = mock.fn();
    const lull = new Lull(fire);
    for (let key = 0; key < 10; key++) {
      lull.typed();
      lull.changed();
      mock.timers.tick(200);
    }
    assert.equal(fire.mock.callCount(), 0);
    mock.timers.tick(200);
    assert.equal(fire.mock.callCount(), 1);
    lull.changed();
    assert.equal(fire.mock.callCount(), 2);
  });
});

describe("finding programs", () => {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), "wavelens-"));
  after(() => fs.rmSync(root, { recursive: true }));
  const program = (name: string, mode = 0o755) => {
    const file = path.join(root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, "", { mode });
    return file;
  };
  const own = program("workspace/tools/wavelens");
  const bundled = program("extension/bin/wavelens");
  const installed = program("path/wavelens");
  const extension = path.join(root, "extension");
  const search: Search = {
    configured: "",
    workspace: path.join(root, "workspace"),
    env: { PATH: path.join(root, "path") },
  };

  it("prefers the setting, then the bundled binary, then PATH", () => {
    assert.equal(findServer({ ...search, configured: own }, extension), own);
    assert.equal(findServer(search, extension), bundled);
    assert.equal(findServer(search, root), installed);
    assert.throws(() => findServer({ ...search, env: {} }, root), /not on PATH/);
  });

  it("reads a bare name from PATH, and a relative one from the workspace", () => {
    assert.equal(findServer({ ...search, configured: "wavelens" }, extension), installed);
    assert.equal(findServer({ ...search, configured: "tools/wavelens" }, extension), own);
    assert.equal(
      findServer({ ...search, configured: "${workspaceFolder}/tools/wavelens" }, extension),
      own,
    );
  });

  it("does not fall back from a wrong setting", () => {
    for (const configured of [program("plain", 0o644), path.join(root, "absent"), root]) {
      assert.throws(
        () => findServer({ ...search, configured }, extension),
        /missing or not executable/,
      );
    }
  });

  it("takes nothing from an untrusted workspace or a relative PATH", () => {
    const untrusted = { ...search, configured: "tools/wavelens", workspace: undefined };
    assert.throws(() => findServer(untrusted, extension), /trusted workspace/);
    const env = { PATH: path.relative(process.cwd(), path.dirname(installed)) };
    assert.throws(() => findServer({ ...search, env }, root), /not on PATH/);
  });

  it("finds rocprofv3 in ROCm's folder", () => {
    const profiler = program("rocm/bin/rocprofv3");
    assert.equal(
      findProfiler({ ...search, env: { ROCM_PATH: path.join(root, "rocm") } }),
      profiler,
    );
  });
});

describe("tracing a command line", () => {
  it("puts the profiler before the program, and leaves the rest to the shell", () => {
    const traced = (commandLine: string) =>
      execFileSync(...invocation("echo", { commandLine }), {
        encoding: "utf8",
        env: { HOME: "/h" },
      });
    const profiled = (rest: string) => `--att -d traces -- ${rest}\n`;
    assert.equal(traced(`A='x y' B="$HOME" ~/app 'a && b' 2>&1`), profiled("/h/app a && b"));
    assert.equal(traced("cd / && N=4; true && ./app $N | cat # a; b"), profiled("./app 4"));
    assert.equal(traced("A=$(echo a b) env B=1 ./app || false;"), profiled("./app"));
  });
});

describe("following a line", () => {
  const start: Anchor = { line: 1, text: "  b;", deleted: false };
  const edit = (
    anchor: Anchor,
    [l1 = 0, c1 = 0, l2 = 0, c2 = 0]: number[],
    text: string,
    after: string,
  ) => {
    const range = { start: { line: l1, character: c1 }, end: { line: l2, character: c2 } };
    return follow(anchor, [{ range, text }], (line) => after.split("\n")[line] ?? "");
  };

  it("stays through typing and through lines added above", () => {
    assert.deepEqual(edit(start, [1, 3, 1, 3], "c", "a\n  bc;"), { ...start, text: "  bc;" });
    assert.deepEqual(edit(start, [1, 2, 1, 2], "\n  ", "a\n  \n  b;"), { ...start, line: 2 });
    assert.deepEqual(edit(start, [0, 0, 2, 1], "x\ny\n  b;", "x\ny\n  b;"), { ...start, line: 2 });
  });

  it("never slides onto the next line, and returns with an undo or a paste", () => {
    const gone = edit(start, [1, 0, 2, 0], "", "a\nc");
    assert.equal(gone.deleted, true);
    assert.equal(edit(gone, [1, 1, 1, 1], "d", "a\ncd").deleted, true);
    assert.deepEqual(edit(gone, [1, 0, 1, 0], "  b;\n", "a\n  b;\nc"), start);
    assert.deepEqual(edit(gone, [1, 1, 1, 1], "\n  b;", "a\nc\n  b;"), { ...start, line: 2 });
  });
});

describe("colours", () => {
  it("gives every label WCAG's contrast of 4.5 on a light background", () => {
    for (const { id, defaults } of contributes.colors) {
      const [r = 1, g = 1, b = 1] = [1, 3, 5]
        .map((at) => parseInt(defaults.light.slice(at, at + 2), 16) / 255)
        .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
      assert.ok(1.05 / (0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05) >= 4.5, id);
    }
  });
});

describe("text", () => {
  it("keeps the end of a long name", () => {
    assert.equal(abridge("gemm_afp4wfp4.py:103", 15), "gemm_…p4.py:103");
  });

  it("keeps icons and links out of names", () => {
    assert.equal(noIcons("a$(zap)b $(x y)"), "a\\$(zap)b $(x y)");
    assert.doesNotMatch(noLinks("[run](command:x)"), /\]\(/);
  });

  it("words an age", () => {
    const ages = [-5, 59, 60, 7200, 86400, 172799, 172800, 259200].map(age);
    assert.deepEqual(ages, [
      "just now",
      "just now",
      "1 min ago",
      "2 h ago",
      "24 h ago",
      "47 h ago",
      "2 days ago",
      "3 days ago",
    ]);
  });
});

describe("the manual", () => {
  const page = (name: string) =>
    fs.readFileSync(path.resolve(__dirname, "../../../docs", name), "utf8");
  const manual = page("editors/vscode.md");

  it("gives every setting of package.json with its default, and no other", () => {
    const table = (text: string, prefix: string) =>
      [...text.matchAll(/^\| `([a-z][\w.-]*)` \| `(.*?)` \|/gm)].map(
        ([, name, value = ""]) => [`${prefix}${name}`, JSON.parse(value)] as const,
      );
    const documented = [...table(page("settings.md"), "wavelens."), ...table(manual, "")];
    const declared = contributes.configuration.flatMap(({ properties }) =>
      Object.entries<{ default: unknown } | undefined>(properties).map(
        ([name, setting]) => [name, setting?.default] as const,
      ),
    );
    assert.deepEqual(Object.fromEntries(declared), Object.fromEntries(documented));
  });

  it("lists every command", () => {
    const missing = contributes.commands.filter(
      ({ command }) => !manual.includes(`\`${command}\``),
    );
    assert.deepEqual(missing, []);
  });
});
