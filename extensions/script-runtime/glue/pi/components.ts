/** The components and drawing helpers that `pi-coding-agent` exports. */

import type { Component, Loader, TUI } from "@earendil-works/pi-tui";
import { Container, Text } from "../tui/basics.ts";
import { piTui } from "../tui/module.ts";
import { keyHint } from "./keys.ts";
import { theme as currentTheme, type Theme } from "./theme.ts";

export class DynamicBorder implements Component {
  constructor(private readonly color = (text: string) => currentTheme.fg("border", text)) {}

  invalidate(): void {}

  render(width: number): string[] {
    return [this.color("─".repeat(Math.max(1, width)))];
  }
}

/** A spinner between two rules, which Escape cancels. */
export class BorderedLoader extends Container {
  readonly #loader: Loader;
  readonly signal: AbortSignal;

  constructor(tui: TUI, theme: Theme, message: string, { cancellable = true } = {}) {
    super();
    const colour = (token: string) => (text: string) => theme.fg(token, text);
    const loader = new (cancellable ? piTui.CancellableLoader : piTui.Loader)(
      tui,
      colour("accent"),
      colour("muted"),
      message,
    );
    this.#loader = loader;
    this.signal = loader instanceof piTui.CancellableLoader ? loader.signal : new AbortController().signal;
    const hint = cancellable ? [new Text(keyHint("tui.select.cancel", "cancel"), 1, 1)] : [];
    const rule = new DynamicBorder(colour("border"));
    for (const child of [rule, loader, ...hint, rule]) this.addChild(child);
  }

  set onAbort(listener: (() => void) | undefined) {
    if (this.#loader instanceof piTui.CancellableLoader) this.#loader.onAbort = listener;
  }

  handleInput(data: string): void {
    if (this.#loader instanceof piTui.CancellableLoader) this.#loader.handleInput(data);
  }

  dispose(): void {
    this.#loader.stop();
  }
}

export function truncateToVisualLines(
  text: string,
  limit: number,
  width: number,
  paddingX = 0,
  keep = "end",
) {
  const lines = text ? new Text(text, paddingX, 0).render(width) : [];
  const skippedCount = Math.max(0, lines.length - limit);
  return { visualLines: keep === "start" ? lines.slice(0, limit) : lines.slice(skippedCount), skippedCount };
}

export function renderDiff(diff: string): string {
  const token = (line: string) =>
    ({ "+": "toolDiffAdded", "-": "toolDiffRemoved" })[line[0]] ?? "toolDiffContext";
  return diff
    .split("\n")
    .map((line) => currentTheme.fg(token(line), line.replaceAll("\t", "   ")))
    .join("\n");
}

export function formatReadLineRange(offset?: number, limit?: number): string {
  const first = Number(offset ?? 1);
  return limit ? `:${first}-${first + Number(limit) - 1}` : offset ? `:${first}` : "";
}

/** Nothing is highlighted by language, so the file's ending serves as its name. */
export function getLanguageFromPath(path: string): string | undefined {
  return /\.(\w+)$/.exec(path)?.[1].toLowerCase();
}
