// One editor window, used as a person would: through keys, the mouse and what is on screen.

import assert from "node:assert/strict";
import type { FrameLocator, Locator, Page } from "playwright-core";
import { eventually } from "./wait";

/** What one line of an editor shows. Lines count from 1, as on screen. */
export interface ScreenLine {
  text: string;
  /** The end-of-line decoration. */
  label: string;
  color: string;
  italic: boolean;
  gutter: boolean;
  /** The listing's cursor is on one of its instructions. */
  followed: boolean;
  top: number;
  right: number;
}

export class Window {
  constructor(readonly page: Page) {}

  /** The first editor group, where source files open. */
  get source(): Locator {
    return this.page.locator(".editor-group-container").first();
  }

  /** The group that views open in. */
  get beside(): Locator {
    return this.page.locator(".editor-group-container").nth(1);
  }

  get status(): Locator {
    return this.page.locator('[id$="wavelens.status"]');
  }

  get picker(): Locator {
    return this.page.locator(".quick-input-widget");
  }

  get webview(): FrameLocator {
    return this.page.frameLocator("iframe.webview.ready:visible").frameLocator("#active-frame");
  }

  pane(title: string): Locator {
    return this.page.locator(".pane", {
      has: this.page.locator(".pane-header h3", { hasText: title }),
    });
  }

  row(pane: string, text: string | RegExp): Locator {
    return this.pane(pane).locator(".monaco-list-row", { hasText: text }).first();
  }

  lens(text: RegExp): Locator {
    return this.source.locator(".codelens-decoration a", { hasText: text }).first();
  }

  notification(text: string | RegExp): Locator {
    return this.page.locator(".notification-toast", { hasText: text }).first();
  }

  /** Runs a command from the Command Palette, by its full title. */
  async command(title: string): Promise<void> {
    const exact = new RegExp(`^${title.replace(/[.()]/g, "\\$&")}$`);
    await this.quickOpen(`>${title}`, exact);
  }

  /** A web view that has just opened can take the focus from the palette, and the command with it. */
  async closeAll(): Promise<void> {
    await eventually(async (soon) => {
      await this.command("View: Close All Editors");
      await this.page
        .locator(".editor-group-container .tab")
        .first()
        .waitFor({ state: "detached", ...soon });
    });
  }

  /** By mouse: a closing palette hands the focus back to a web view, which takes it a moment later. */
  async focusSource(): Promise<void> {
    await eventually(async (soon) => {
      await this.source.locator(".tab.active").click(soon);
      await this.source.locator(".monaco-editor.focused").first().waitFor(soon);
    });
  }

  async open(file: string): Promise<void> {
    const name = file.split("/").at(-1) ?? file;
    // The click is lost if the search's results replace the row of a recent file under it.
    await eventually(async (soon) => {
      await this.quickOpen(file, name);
      await this.source.locator(".tab.active", { hasText: name }).waitFor(soon);
    });
  }

  async symbol(name: string): Promise<void> {
    await this.quickOpen(`#${name}`, new RegExp(`\\b${name}\\b`));
  }

  async goTo(line: number): Promise<void> {
    await this.quickOpen(`:${line}`, new RegExp(`line ${line}\\b`));
    await this.cursorIsAt(line);
  }

  /** A row of the open picker. */
  choice(label: string | RegExp): Locator {
    return this.picker.locator(".monaco-list-row", { hasText: label }).first();
  }

  async pick(label: string | RegExp): Promise<void> {
    await this.choice(label).click();
  }

  /** Types into the picker that has this placeholder, once it has replaced the palette. */
  async filter(placeholder: RegExp, text: string): Promise<void> {
    await this.picker.getByPlaceholder(placeholder).fill(text);
  }

  /** Follows a link in a line's hover, which closes if the editor is redrawn under it. */
  async followLink(line: number, link: string): Promise<void> {
    await eventually(async (soon) => {
      const hover = await this.hover(line, new RegExp(link));
      await hover.locator("a", { hasText: link }).first().click(soon);
    });
  }

  /** Waits until the server has nothing left to load. */
  async loaded(): Promise<void> {
    await this.status.locator(".codicon-flame").waitFor();
  }

  async answer(question: string | RegExp, text: string): Promise<void> {
    await this.picker.getByText(question).first().waitFor();
    await this.picker.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  async cursorIsAt(line: number, file?: string): Promise<void> {
    await eventually(async () => {
      if (file)
        assert.equal(await this.source.locator(".tab.active .label-name").innerText(), file);
      assert.equal(
        await this.source.locator(".active-line-number").first().innerText(),
        String(line),
      );
    });
  }

  /** The lines that the source editor has on screen. */
  async lines(): Promise<Map<number, ScreenLine>> {
    const lines = await this.source.evaluate((group) => {
      const numbers = [
        ...group.querySelectorAll<HTMLElement>(".margin-view-overlays .line-numbers"),
      ];
      const marks = [...group.querySelectorAll<HTMLElement>(".glyph-margin-widgets > div")]
        .filter((mark) => getComputedStyle(mark).backgroundImage.includes("svg"))
        .map((mark) => mark.style.top);
      const tinted = [...group.querySelectorAll<HTMLElement>(".view-overlays .cdr")]
        .filter((band) => band.className.includes("TextEditorDecorationType"))
        .filter((band) => getComputedStyle(band).backgroundColor !== "rgba(0, 0, 0, 0)")
        .map((band) => band.parentElement?.style.top);
      return [...group.querySelectorAll<HTMLElement>(".view-lines > .view-line")].map((line) => {
        const number = numbers.find((number) => number.parentElement?.style.top === line.style.top);
        const after = [...line.querySelectorAll("span")]
          .map((span) => getComputedStyle(span, "::after"))
          .find(({ content }) => content.length > 2 && content.startsWith('"'));
        const shown = {
          text: line.textContent.replaceAll("\u00a0", " "),
          label: after?.content.slice(1, -1) ?? "",
          color: after?.color ?? "",
          italic: after?.fontStyle === "italic",
          gutter: marks.includes(line.style.top),
          followed: tinted.includes(line.style.top),
          top: line.getBoundingClientRect().top,
          right: line.firstElementChild?.getBoundingClientRect().right ?? 0,
        };
        return [Number(number?.textContent), shown] as const;
      });
    });
    return new Map(lines);
  }

  /** Waits until a line's label matches, and returns the line. */
  label(line: number, expected: RegExp): Promise<ScreenLine> {
    return eventually(async () => {
      const shown = (await this.lines()).get(line);
      assert.ok(shown, `line ${line} is not on screen`);
      assert.match(shown.label, expected);
      return shown;
    });
  }

  /** Rests the mouse on a line until its hover matches. A capture may still be loading. */
  hover(
    line: number,
    expected: RegExp,
    on: "indent" | "code" | "label" = "code",
  ): Promise<Locator> {
    const hover = this.source.locator(".monaco-hover:visible").first();
    return eventually(async (soon) => {
      await this.page.mouse.move(640, 5);
      await hover.waitFor({ state: "hidden", ...soon });
      const shown = (await this.lines()).get(line);
      const box = await this.source.locator(".view-lines").first().boundingBox();
      assert.ok(shown && box, `line ${line} is not on screen`);
      const x = { indent: box.x + 12, code: box.x + 110, label: shown.right - 40 }[on];
      await this.page.mouse.move(x, shown.top + 8, { steps: 2 });
      await hover.locator("a", { hasText: "Instructions" }).waitFor(soon);
      // Its tables are drawn a moment after its words.
      await eventually(
        async () => assert.match(await hover.innerText(soon), expected),
        soon.timeout,
      );
      return hover;
    });
  }

  /** The text on screen in the group beside the source, top to bottom. */
  besideText(): Promise<string> {
    return this.beside.locator(".view-lines > .view-line").evaluateAll((lines: HTMLElement[]) =>
      lines
        .sort((a, b) => a.offsetTop - b.offsetTop)
        .map((line) => line.textContent.replaceAll("\u00a0", " "))
        .join("\n"),
    );
  }

  async showsBeside(expected: RegExp): Promise<void> {
    await eventually(async () => assert.match(await this.besideText(), expected));
  }

  /** Scrolls the source until a line is the first on screen, or the file ends. */
  async scrollTo(line: number): Promise<void> {
    const box = await this.source.boundingBox();
    assert.ok(box);
    await this.page.mouse.move(box.x + 50, box.y + box.height / 2);
    for (let turn = 0; turn < 16; turn++) {
      const first = Math.min(...(await this.lines()).keys());
      if (Math.abs(first - line) < 2) break;
      await this.page.mouse.wheel(0, first < line ? 50 : -50);
      await this.page.evaluate(() => new Promise(requestAnimationFrame));
    }
  }

  /** Back to transpose.hip in the only editor group, with nothing on top of it. */
  async tidy(): Promise<void> {
    if (await this.picker.isVisible()) await this.page.keyboard.press("Escape");
    await this.page.mouse.move(640, 5);
    const home = this.source.locator(".tab", { hasText: "transpose.hip" }).first();
    await home.click();
    await home.and(this.page.locator(".active")).waitFor();
    await eventually(async (soon) => {
      if ((await this.beside.count()) === 0) return;
      await home.click(soon);
      await this.command("View: Close Editors in Other Groups");
      await this.beside.waitFor({ state: "detached", ...soon });
    });
    if ((await this.notification(/./).count()) > 0)
      await this.command("Notifications: Clear All Notifications");
  }

  async sideBar(visible: boolean): Promise<void> {
    const bar = this.page.locator(".part.sidebar");
    // A view that is still opening can show the bar again, so the state is checked on each try.
    await eventually(async (soon) => {
      if (visible) await this.command("wavelens: Focus on Captures View");
      else if (await bar.isVisible())
        await this.command("View: Toggle Primary Side Bar Visibility");
      await bar.waitFor({ state: visible ? "visible" : "hidden", ...soon });
    });
  }

  /** The palette closes when anything else takes the focus, so it is opened again if need be. */
  private async quickOpen(typed: string, label: string | RegExp): Promise<void> {
    const row = this.picker.locator(".monaco-list-row .label-name", { hasText: label }).first();
    await eventually(async (soon) => {
      await this.page.keyboard.press("Control+p");
      await this.picker.locator(".quick-input-box input").fill(typed, soon);
      // Unlike `click`, this cannot time out after it has acted, and so run a command twice.
      await row.evaluate((found: HTMLElement) => found.click(), undefined, soon);
    });
  }
}
