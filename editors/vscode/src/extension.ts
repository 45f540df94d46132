// Wires the parts together. The server computes and words everything; this client only draws.

import * as vscode from "vscode";
import { Annotations } from "./editor/annotations";
import { colourAssembly } from "./editor/assembly";
import { Findings } from "./editor/findings";
import { hoverWithLinks, showQuickFix } from "./editor/hover";
import { stepHotLine } from "./editor/navigation";
import { SelectionCost } from "./editor/selection";
import { greetInExample, openExample } from "./example";
import { setWorkgroup } from "./editor/workgroup";
import { exportCapture } from "./export";
import { aimedAt, reveal, target } from "./places";
import type { Location } from "./protocol";
import { Server } from "./server";
import { toggleCompileOnSave } from "./settings";
import { Tracer } from "./tasks";
import { noLinks, reason } from "./text";
import { keepPins, pickCapture, pin, unpin } from "./views/captures";
import { Focus } from "./views/focus";
import { ListingView, loadLanes } from "./views/listing";
import { OverviewView } from "./views/overview";
import { PanelView } from "./views/panel";
import { pickHot, showMenu } from "./views/pickers";
import { problemsView, scheduleView } from "./views/reports";
import { sideBar } from "./views/sideBar";
import { StatusBar } from "./views/statusBar";
import { TimelineView } from "./views/timeline";

let active: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const own = <T extends vscode.Disposable>(part: T): T => {
    context.subscriptions.push(part);
    return part;
  };
  const server = own(new Server(context));
  active = server;

  const annotations = own(new Annotations(server));
  const findings = own(new Findings(server, annotations));
  server.middleware.provideHover = hoverWithLinks(server, annotations);
  server.middleware.handleDiagnostics = (uri, diagnostics) => findings.receive(uri, diagnostics);

  own(new StatusBar(server, annotations));
  own(sideBar(server));
  own(colourAssembly(server));
  own(keepPins(server));
  const selection = own(new SelectionCost(server, annotations));
  const focus = own(new Focus(server));
  const schedule = own(scheduleView(focus));
  const overview = own(new OverviewView(focus, context.extensionUri));
  const listing = own(new ListingView(focus));
  const timeline = own(new TimelineView(focus, context.extensionUri, () => listing.instruction));
  const problems = own(problemsView(focus));
  const tracer = own(new Tracer(server, context.workspaceState));
  const flame = own(
    new PanelView(focus, context.extensionUri, {
      name: "flame",
      title: "Flame graph",
      load: (where, signal) => server.ask("flame", where, signal),
    }),
  );
  const lanes = own(
    new PanelView(focus, context.extensionUri, {
      name: "lanes",
      title: "Lanes",
      needsItsLine: true,
      load: (where, signal) => loadLanes(server, where, signal),
    }),
  );

  const accessOfCursor = () => (listing.hasCursor ? (listing.accessOfCursor() ?? {}) : target());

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
    showSchedule: (argument) => schedule.open(focus.aim(argument)),
    showSummary: (argument) => overview.open(focus.aim(argument)),
    showInstructions: (argument) => listing.open(focus.aim(argument)),
    showQuickFix: (argument) => showQuickFix(aimedAt(argument) ?? target()),
    setWorkgroup,
    goToSource: () => listing.goToSource(),
    goToTarget: () => listing.goToTarget(),
    showLanes: (argument) => lanes.open(aimedAt(argument) ?? accessOfCursor()),
    showTimeline: (argument) =>
      timeline.open(aimedAt(argument) ?? listing.instruction ?? focus.aim()),
    showFlameGraph: (argument) => flame.open(focus.aim(argument)),
    export: (argument) => exportCapture(server, focus.aim(argument)),
    trace: () => tracer.trace(),
    openExample: () => openExample(context),
    toggleCompileOnSave,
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
