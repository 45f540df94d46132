/** A task of type `wavelens`, as package.json defines it. */
export interface Trace {
  program?: string;
  /** Replaces `program` and `args`, and is read by the shell. */
  commandLine?: string;
  args?: string[];
  kernel?: string;
  output?: string;
  rocprofv3Args?: string[];
  cwd?: string;
}

/** The program to start for a task, and its arguments. */
export function invocation(profiler: string, trace: Trace): [string, string[]] {
  const options = [
    "--att",
    ...(trace.kernel ? ["--kernel-include-regex", trace.kernel] : []),
    // `-o` is left out because the default prefix holds the pid, so a rerun does not overwrite the
    // baseline's code objects.
    ...["-d", trace.output ?? "traces"],
    ...(trace.rocprofv3Args ?? []),
    "--",
  ];
  if (trace.commandLine === undefined)
    return [profiler, [...options, trace.program ?? "", ...(trace.args ?? [])]];
  // The profiler and its options arrive as "$@", so they need no quoting.
  const start = programStart(trace.commandLine);
  const script = `${trace.commandLine.slice(0, start)}"$@" ${trace.commandLine.slice(start)}`;
  return ["/bin/sh", ["-c", script, "sh", profiler, ...options]];
}

/** A separator of commands, or a word with its quotes and substitutions. */
const SHELL_TOKEN =
  /&&|\|\||;|(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\([^)]*\)|`[^`]*`|&(?!&)|[^\s;&|])+/g;

/** Where the last command names its program: after `make &&`, and after any `NAME=value`. */
function programStart(commandLine: string): number {
  let start = commandLine.length;
  let expectsProgram = true;
  for (const { 0: token, index } of commandLine.matchAll(SHELL_TOKEN)) {
    if (token.startsWith("#")) break;
    if (token === "&&" || token === ";") {
      expectsProgram = true;
    } else if (expectsProgram && token !== "env" && !/^\w+=/.test(token)) {
      start = index;
      expectsProgram = false;
    }
  }
  return start;
}
