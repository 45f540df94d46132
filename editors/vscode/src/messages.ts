import * as vscode from "vscode";
import type { Missing } from "./protocol";
import type { Server } from "./server";
import { noLinks } from "./text";

/** Says why a view has nothing to show, and offers the next step when there is one. */
export function explain(server: Server, { missing }: Missing): void {
  let actions: Record<string, string> = {};
  if (server.failure) {
    actions = { Restart: "wavelens.restartServer" };
  } else if (server.status?.captures === 0) {
    actions = { "Trace a Program": "wavelens.trace", "Open the Example": "wavelens.openExample" };
  }
  void vscode.window
    .showInformationMessage(noLinks(missing), ...Object.keys(actions))
    .then((choice) => {
      const command = choice && actions[choice];
      if (command) void vscode.commands.executeCommand(command);
    });
}
