// The task that runs rocprofv3, and the command that fills it in.

import * as vscode from "vscode";
import { sourceEditor } from "./places";
import { findProfiler } from "./programs";
import { invocation, type Trace } from "./rocprofv3";
import type { Server } from "./server";
import { programSearch } from "./settings";

const TYPE = "wavelens";
const LAST_ANSWERS = "trace";

interface Answers {
  command: string;
  kernel: string;
}

export class Tracer implements vscode.Disposable {
  private readonly listeners: vscode.Disposable[];

  constructor(
    server: Server,
    private readonly memory: vscode.Memento,
  ) {
    this.listeners = [
      vscode.tasks.registerTaskProvider(TYPE, {
        provideTasks: () => {
          const last = memory.get<Answers>(LAST_ANSWERS);
          const folder = workspaceFolder();
          return last && folder ? [fromAnswers(last, folder)] : [];
        },
        resolveTask: ({ definition, scope, name }) =>
          typeof (definition.commandLine ?? definition.program) === "string"
            ? task(definition, scope ?? vscode.TaskScope.Workspace, name)
            : undefined,
      }),
      vscode.tasks.onDidEndTask(({ execution }) => {
        if (execution.task.definition.type === TYPE) void server.rescan();
      }),
    ];
  }

  /** Asks what to trace, starting from the last answers, and runs it. */
  async trace(): Promise<void> {
    const folder = workspaceFolder();
    if (!folder)
      throw new Error("Open the program's folder first: its captures will be written there.");
    if (!vscode.workspace.isTrusted)
      throw new Error("Tracing runs a program, so it needs a trusted workspace.");
    // If rocprofv3 is missing, the user should hear so before answering any questions.
    findProfiler(programSearch("rocprofv3"));

    const last = this.memory.get<Answers>(LAST_ANSWERS);
    const command = await vscode.window.showInputBox({
      title: "Trace a Program (1/2)",
      prompt:
        "The command, as you would type it in a shell. Build it with -gline-tables-only, for source lines.",
      placeHolder: "./app --size 4096",
      value: last?.command,
      ignoreFocusOut: true,
      validateInput: (text) => (text.trim() ? undefined : "Name a program, such as ./app"),
    });
    if (command === undefined) return;
    const kernel = await vscode.window.showInputBox({
      title: "Trace a Program (2/2)",
      prompt:
        "A regular expression for the kernels to trace, or nothing for the first launch of each.",
      value: last?.kernel,
      ignoreFocusOut: true,
    });
    if (kernel === undefined) return;
    await this.memory.update(LAST_ANSWERS, { command, kernel });
    await vscode.tasks.executeTask(fromAnswers({ command, kernel }, folder));
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners).dispose();
  }
}

function workspaceFolder(): vscode.WorkspaceFolder | undefined {
  const source = sourceEditor()?.document.uri;
  return (
    (source && vscode.workspace.getWorkspaceFolder(source)) ??
    vscode.workspace.workspaceFolders?.[0]
  );
}

function fromAnswers({ command, kernel }: Answers, folder: vscode.WorkspaceFolder): vscode.Task {
  return task(
    { type: TYPE, commandLine: command, ...(kernel ? { kernel } : {}) },
    folder,
    `trace ${command}`,
  );
}

function task(
  definition: vscode.TaskDefinition & Trace,
  scope: vscode.WorkspaceFolder | vscode.TaskScope,
  name: string,
): vscode.Task {
  const execution = new vscode.ProcessExecution(...invocation(profiler(), definition), {
    cwd: definition.cwd,
  });
  return new vscode.Task(definition, scope, name, TYPE, execution, []);
}

/** Listing tasks must not fail where ROCm is absent. Running one then names what is missing. */
function profiler(): string {
  const search = programSearch("rocprofv3");
  try {
    return findProfiler(search);
  } catch {
    return search.configured || "rocprofv3";
  }
}
