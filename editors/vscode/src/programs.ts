// Finds the programs that the extension runs.

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

export interface Search {
  /** The user's setting; empty when there is none. */
  configured: string;
  /** Where a relative setting starts. Absent in an untrusted workspace, which must not supply programs. */
  workspace: string | undefined;
  env: NodeJS.ProcessEnv;
}

const SERVER = process.platform === "win32" ? "wavelens.exe" : "wavelens";

/** Tries the setting, the bundled binary and PATH, in that order. Its error is for the user. */
export function findServer(search: Search, extensionPath: string): string {
  if (search.configured) return configured(search, "wavelens.server.path");
  const found = firstIn([path.join(extensionPath, "bin"), ...pathFolders(search)], SERVER);
  if (found) return found;
  throw new Error(
    "This build of the extension holds no server, and wavelens is not on PATH. " +
      "Install the .vsix for this platform, or set wavelens.server.path.",
  );
}

/** Tries the setting, PATH and ROCm's own folder, in that order. Its error is for the user. */
export function findProfiler(search: Search): string {
  if (search.configured) return configured(search, "wavelens.rocprofv3.path");
  const rocm = path.join(search.env.ROCM_PATH ?? "/opt/rocm", "bin");
  const found = firstIn([...pathFolders(search), rocm], "rocprofv3");
  if (found) return found;
  throw new Error(
    `rocprofv3 is not on PATH or in ${rocm}. Install ROCm, or set wavelens.rocprofv3.path.`,
  );
}

function configured(search: Search, setting: string): string {
  const value = search.configured
    .replace(/^~(?=[/\\])/, () => os.homedir())
    .replace(/^\$\{workspaceFolder\}/, ".");
  let found: string | undefined;
  if (path.isAbsolute(value)) {
    found = runnable(value);
  } else if (path.basename(value) === value) {
    found = firstIn(pathFolders(search), value);
  } else if (search.workspace) {
    found = runnable(path.resolve(search.workspace, value));
  } else {
    throw new Error(
      `${setting} is the relative path ${search.configured}, which needs a trusted workspace.`,
    );
  }
  if (found) return found;
  throw new Error(
    `${setting} names ${search.configured}, which is missing or not executable. Correct or clear the setting.`,
  );
}

function pathFolders(search: Search): string[] {
  return (search.env.PATH ?? "").split(path.delimiter);
}

function firstIn(folders: string[], name: string): string | undefined {
  // A relative entry of PATH could point into an untrusted workspace.
  return folders
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => runnable(path.join(folder, name)))
    .find(Boolean);
}

function runnable(file: string): string | undefined {
  const spellings = process.platform === "win32" ? [file, `${file}.exe`] : [file];
  return spellings.find((spelling) => {
    try {
      fs.accessSync(spelling, fs.constants.X_OK);
      return fs.statSync(spelling).isFile();
    } catch {
      return false;
    }
  });
}
