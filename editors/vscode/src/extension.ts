// Wires the parts together. The server computes and words everything; this client only draws.

import * as vscode from "vscode";
import { Annotations } from "./editor/annotations";
import { Findings } from "./editor/findings";
import { hoverWithLinks, showQuickFix } from "./editor/hover";
import { stepHotLine } from "./editor/navigation";
import { SelectionCost } from "./editor/selection";
import { greetInExample, openExample } from "./example";
import { exportCapture } from "./export";
import { aimedAt, reveal, target } from "./places";
import type { Location } from "./protocol";
import { Server } from "./server";
import { Tracer } from "./tasks";
import { noLinks, reason } from "./text";
import { keepPins, pickCapture, pin, unpin } from "./views/captures";
import { ListingView, loadLanes } from "./views/listing";
import { PanelView } from "./views/panel";
import { pickHot, showMenu } from "./views/pickers";
import { problemsView, summaryView } from "./views/reports";
import { sideBar } from "./views/sideBar";
import { StatusBar } from "./views/statusBar";
import { TimelineView } from "./views/timeline";

let active: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const own = <T extends vscode.Disposable>(part: T): T => {
    context.subscriptions.push(part);
    return part;
  };
  const server = own(new Server(context.extensionPath));
  active = server;

  const annotations = own(new Annotations(server));
  const findings = own(new Findings(server, annotations));
  server.middleware.provideHover = hoverWithLinks(server, annotations);
  server.middleware.handleDiagnostics = (uri, diagnostics) => findings.receive(uri, diagnostics);

  own(new StatusBar(server, annotations));
  own(sideBar(server));
  own(keepPins(server));
  const selection = own(new SelectionCost(server, annotations));
  const summary = own(summaryView(server));
  const listing = own(new ListingView(server));
  const timeline = own(new TimelineView(server, context.extensionUri, () => listing.instruction));
  const problems = own(problemsView(server));
  const tracer = own(new Tracer(server, context.workspaceState));
  const flame = own(
    new PanelView(server, context.extensionUri, {
      name: "flame",
      title: "Flame graph",
      load: (where) => server.ask("flame", where),
    }),
  );
  const lanes = own(
    new PanelView(server, context.extensionUri, {
      name: "lanes",
      title: "Lanes",
      needsItsLine: true,
      load: (where) => loadLanes(server, where),
    }),
  );

  const accessOfCursor = () => (listing.hasCursor ? (listing.accessOfCursor() ?? {}) : target());

  const kernelOf = (argument: unknown) => aimedAt(argument) ?? listing.subject ?? target();

  const stepHot = (direction: 1 | -1) =>
    listing.hasCursor ? listing.stepHot(direction) : stepHotLine(server, annotations, direction);

  const commands: Record<string, (argument: never) => unknown> = {
    toggle: () => annotations.toggle(),
    showMenu: () => showMenu(server, annotations.enabled),
    nextHotLine: () => stepHot(1),
    previousHotLine: () => stepHot(-1),
    pickHotLine: () => pickHot(server, "hotLines"),
    pickHotScope: () => pickHot(server, "hotScopes"),
    pickCapture: () => pickCapture(server, "pin"),
    pickBaseline: () => pickCapture(server, "pinBaseline"),
    pinCapture: (row: { capture: string }) => pin(server, "pin", row.capture),
    pinBaseline: (row: { capture: string }) => pin(server, "pinBaseline", row.capture),
    followNewest: (row) => unpin(server, "pin", row),
    unpinBaseline: (row) => unpin(server, "pinBaseline", row),
    showSelectionCost: () => selection.tell(),
    showSummary: (argument) => summary.open(kernelOf(argument)),
    showInstructions: (argument) => listing.open(target(argument)),
    showQuickFix: (argument) => showQuickFix(target(argument)),
    goToSource: () => listing.goToSource(),
    goToTarget: () => listing.goToTarget(),
    showLanes: (argument) => lanes.open(aimedAt(argument) ?? accessOfCursor()),
    showTimeline: (argument) =>
      timeline.open(aimedAt(argument) ?? listing.instruction ?? kernelOf(argument)),
    showFlameGraph: (argument) => flame.open(kernelOf(argument)),
    export: (argument) => exportCapture(server, kernelOf(argument)),
    trace: () => tracer.trace(),
    openExample: () => openExample(context),
    rescan: () => server.rescan(),
    showProblems: () => problems.open({}),
    restartServer: () => server.restart(),
    showLog: () => server.log.show(),
    reveal: (location: Location) => reveal(location),
  };
  for (const [name, run] of Object.entries(commands)) {
    own(
      vscode.commands.registerCommand(`wavelens.${name}`, async (argument: never) => {
        try {
          await run(argument);
        } catch (error) {
          void vscode.window.showErrorMessage(noLinks(reason(error)));
        }
      }),
    );
  }

  void server.restart();
  void greetInExample(context);
}

export async function deactivate(): Promise<void> {
  await active?.stop();
}
