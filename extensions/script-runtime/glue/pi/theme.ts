/** The theme, over the host's escape codes, and the themes that `pi-tui`'s components take. */

import type {
  Color,
  EditorTheme,
  MarkdownTheme,
  SelectListTheme,
  SettingsListTheme,
} from "@earendil-works/pi-tui";
import { host, type Maybe, parseOptional } from "../host.ts";
import { indexedColor, rgbColor, styleText } from "../tui/basics.ts";
import { subscribe } from "./subscriptions.ts";

type Palette = { name?: string; fg: Record<string, string>; bg: Record<string, string> };
type Style = { fg?: string | Color; bg?: string | Color };

const wrapped = (text: string, start: string, end: string) => (start ? start + text + end : text);
const attribute = (start: number, end: number) => (text: string) => `\x1b[${start}m${text}\x1b[${end}m`;

function colorOf(code: string): Color {
  const [, mode, first, second, third] = (code.match(/[34]8;[\d;]+/)?.[0] ?? "").split(";").map(Number);
  return mode === 2 ? rgbColor(first, second, third) : indexedColor(first ?? 7);
}

export class Theme {
  readonly bold = attribute(1, 22);
  readonly italic = attribute(3, 23);
  readonly underline = attribute(4, 24);
  readonly inverse = attribute(7, 27);
  readonly strikethrough = attribute(9, 29);

  constructor(readonly palette: () => Palette) {}

  get name(): Maybe<string> {
    return this.palette().name;
  }

  get appearance(): string {
    return this.name?.includes("light") ? "light" : "dark";
  }

  get colors(): Record<string, Color> {
    const { fg, bg } = this.palette();
    return Object.fromEntries(
      Object.entries({ ...fg, ...bg }).map(([token, code]) => [token, colorOf(code)]),
    );
  }

  getFgAnsi(token: string): string {
    return this.palette().fg[token] ?? "";
  }

  getBgAnsi(token: string): string {
    return this.palette().bg[token] ?? "";
  }

  fg(token: string, text: string): string {
    const code = this.getFgAnsi(token);
    return wrapped(text, code, code.includes("\x1b[2m") ? "\x1b[22;39m" : "\x1b[39m");
  }

  bg(token: string, text: string): string {
    return wrapped(text, this.getBgAnsi(token), "\x1b[49m");
  }

  style(text: string, { fg, bg, ...attributes }: Style): string {
    const color = (given: Style["fg"]) => (typeof given === "string" ? undefined : given);
    const styled = styleText(text, { ...attributes, fg: color(fg), bg: color(bg) }, this.getColorMode());
    const coloured = typeof fg === "string" ? this.fg(fg, styled) : styled;
    return typeof bg === "string" ? this.bg(bg, coloured) : coloured;
  }

  getColorMode(): "truecolor" | "256color" {
    return this.getFgAnsi("accent").includes("38;5;") ? "256color" : "truecolor";
  }

  getThinkingBorderColor(level: string) {
    return (text: string) => this.fg(`thinking${level[0].toUpperCase()}${level.slice(1)}`, text);
  }

  getBashModeBorderColor() {
    return (text: string) => this.fg("bashMode", text);
  }
}

let current: Maybe<Palette>;
const changeListeners: (() => void)[] = [];

export function onThemeChange(listener: () => void): void {
  changeListeners.push(listener);
}

export function reloadTheme(): Palette {
  if (!current) subscribe("theme_change", reloadTheme);
  const isChange = current !== undefined;
  current = parseOptional<Palette>(host.ui.theme(undefined)) ?? { fg: {}, bg: {} };
  if (isChange) for (const listener of changeListeners) listener();
  return current;
}

/** Follows the user's choice, so a script may keep it. */
export const theme = new Theme(() => current ?? reloadTheme());

export function themeNamed(name: string): Maybe<Theme> {
  const palette = parseOptional<Palette>(host.ui.theme(name));
  return palette && new Theme(() => palette);
}

const colour = (token: string) => (text: string) => theme.fg(token, text);

/** Code is shown in one colour. */
export function highlightCode(code: string): string[] {
  return code.split("\n").map(colour("mdCodeBlock"));
}

export function getMarkdownTheme(): MarkdownTheme {
  const parts = "heading link linkUrl code codeBlock codeBlockBorder quote quoteBorder hr listBullet".split(
    " ",
  );
  const colours = parts.map((part) => [part, colour(`md${part[0].toUpperCase()}${part.slice(1)}`)]);
  const { bold, italic, underline, strikethrough } = theme;
  return { ...Object.fromEntries(colours), bold, italic, underline, strikethrough };
}

export function getSelectListTheme(): SelectListTheme {
  const [accent, muted] = [colour("accent"), colour("muted")];
  return {
    selectedPrefix: accent,
    selectedText: accent,
    description: muted,
    scrollInfo: muted,
    noMatch: muted,
  };
}

export function getEditorTheme(): EditorTheme {
  return { borderColor: colour("borderMuted"), selectList: getSelectListTheme() };
}

export function getSettingsListTheme(): SettingsListTheme {
  const accentOr = (otherwise: string) => (text: string, isSelected: boolean) =>
    theme.fg(isSelected ? "accent" : otherwise, text);
  return {
    label: accentOr("text"),
    value: accentOr("muted"),
    description: colour("dim"),
    hint: colour("dim"),
    cursor: theme.fg("accent", "→ "),
  };
}
