// npm run package -- [--server BINARY] [--target VSCE_TARGET] [--out FILE.vsix]

import { createVSIX } from "@vscode/vsce";
import { existsSync } from "node:fs";
import * as fs from "node:fs/promises";
import * as os from "node:os";
import * as path from "node:path";
import { parseArgs } from "node:util";
import manifest from "../package.json";
import { bundle, EXTENSION, REPOSITORY } from "./bundle";

async function main(): Promise<void> {
  const { server, target, out } = parseArgs({
    options: {
      server: { type: "string" },
      target: { type: "string" },
      out: { type: "string", default: `wavelens-${manifest.version}.vsix` },
    },
  }).values;
  if (server === "") throw new Error("--server is empty. Is wavelens installed, and on PATH?");
  // Each package starts in a fresh folder, so that none gets another platform's binary.
  const stage = await fs.mkdtemp(path.join(os.tmpdir(), "wavelens-vsix-"));
  try {
    await fill(stage);
    if (server) {
      const windows = target ? target.startsWith("win32") : server.endsWith(".exe");
      const binary = path.join(stage, "bin", windows ? "wavelens.exe" : "wavelens");
      await fs.cp(server, binary, { dereference: true });
      await fs.chmod(binary, 0o755);
      // scripts/release puts the notices of the server's own libraries beside it.
      const notices = path.join(path.dirname(server), "THIRD-PARTY.txt");
      if (existsSync(notices)) await fs.cp(notices, path.join(stage, "bin", "THIRD-PARTY.txt"));
    }
    await fs.mkdir(path.dirname(path.resolve(out)), { recursive: true });
    await createVSIX({
      cwd: stage,
      packagePath: path.resolve(out),
      target,
      dependencies: false,
      allowMissingRepository: true,
    });
  } finally {
    await fs.rm(stage, { recursive: true, force: true });
  }
}

async function fill(stage: string): Promise<void> {
  const write = (name: string, text: string) => fs.writeFile(path.join(stage, name), text);
  const packages = await bundle(stage, true);
  for (const name of ["package.json", "README.md", "media", "syntaxes"]) {
    await fs.cp(path.join(EXTENSION, name), path.join(stage, name), { recursive: true });
  }
  const licences = ["LICENSE-MIT", "LICENSE-APACHE"].map((name) =>
    fs.readFile(path.join(REPOSITORY, name), "utf8"),
  );
  await write(
    "LICENSE.txt",
    ["Use wavelens under either of these licences.", ...(await Promise.all(licences))].join("\n\n"),
  );
  await write("ThirdPartyNotices.txt", (await Promise.all(packages.map(notice))).join("\n\n"));
  await write(".vscodeignore", "");
}

/** Bundling drops the libraries' licence files, which must go with their code. */
async function notice(folder: string): Promise<string> {
  const files = await fs.readdir(path.join(EXTENSION, folder));
  const licence = files.find((name) => /^licen[sc]e/i.test(name));
  if (!licence) throw new Error(`${folder} has no licence file`);
  const name = folder.replace(/^.*node_modules\//, "");
  return `==== ${name} ====\n\n${await fs.readFile(path.join(EXTENSION, folder, licence), "utf8")}`;
}

main().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
});
