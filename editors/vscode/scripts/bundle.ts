import * as esbuild from "esbuild";
import * as fs from "node:fs/promises";
import * as path from "node:path";

export const EXTENSION = path.resolve(__dirname, "..");
export const REPOSITORY = path.resolve(EXTENSION, "..", "..");

/** Writes dist/ and example/ into `folder`. Returns the packages that went into the bundles. */
export async function bundle(folder: string, minify: boolean): Promise<string[]> {
  const common = {
    absWorkingDir: EXTENSION,
    bundle: true,
    metafile: true,
    minify,
    sourcemap: !minify,
  } as const;
  const builds = await Promise.all([
    esbuild.build({
      ...common,
      entryPoints: ["src/extension.ts"],
      outdir: path.join(folder, "dist"),
      platform: "node",
      target: "node20",
      external: ["vscode"],
    }),
    esbuild.build({
      ...common,
      entryPoints: ["overview", "lanes", "flame", "timeline"].map((name) => `webview/${name}.ts`),
      outdir: path.join(folder, "dist", "webview"),
      target: "es2022",
    }),
  ]);
  await fs.cp(path.join(REPOSITORY, "fixtures", "transpose"), path.join(folder, "example"), {
    recursive: true,
    filter: (source) => path.basename(source) !== "expected",
  });
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const packages = inputs.flatMap(
    (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
  );
  return [...new Set(packages)].sort();
}
