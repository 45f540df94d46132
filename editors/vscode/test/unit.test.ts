// The parts that need no editor.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { after, describe, it } from "node:test";
import { contributes } from "../package.json";
import { findProfiler, findServer, type Search } from "../src/programs";
import { age, noIcons, noLinks } from "../src/text";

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

describe("text", () => {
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
  const manual = page("vscode.md");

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
