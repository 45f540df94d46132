/** A task of type `wavelens`, as package.json defines it. */
export interface Trace {
  program: string;
  args?: string[];
  kernel?: string;
  output?: string;
  rocprofv3Args?: string[];
  cwd?: string;
}

export function profilerArguments(trace: Trace): string[] {
  return [
    "--att",
    ...(trace.kernel ? ["--kernel-include-regex", trace.kernel] : []),
    // `-o` is left out because the default prefix holds the pid, so a rerun does not overwrite the
    // baseline's code objects.
    ...["-d", trace.output ?? "traces"],
    ...(trace.rocprofv3Args ?? []),
    ...["--", trace.program, ...(trace.args ?? [])],
  ];
}
