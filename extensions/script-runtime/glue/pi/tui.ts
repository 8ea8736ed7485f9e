/** What components get as `tui`. */

import type { Component, OverlayOptions, TUI } from "@earendil-works/pi-tui";
import { host } from "../host.ts";
import { lacking, mostlyUnavailable } from "../unavailable.ts";
import { requestRender, terminalSize } from "./screen.ts";
import { subscribe } from "./subscriptions.ts";
import { Overlay, overlays, views } from "./views.ts";

type InputListener = (data: string) => unknown;

const inputListeners = new Map<InputListener, () => void>();

function removeInputListener(listener: InputListener): void {
  inputListeners.get(listener)?.();
  inputListeners.delete(listener);
}

export function addInputListener(listener: InputListener): () => void {
  if (!inputListeners.has(listener))
    inputListeners.set(
      listener,
      subscribe("terminal_input", ({ data }) => listener(data)),
    );
  return () => removeInputListener(listener);
}

const terminal = {
  get columns() {
    return terminalSize().width;
  },
  get rows() {
    return terminalSize().height;
  },
  kittyProtocolActive: false,
  setTitle: (title: string) => host.ui.setTitle(title),
  write: (data: string) => host.environment.log("Debug", data),
};

export const tui = {
  // These would take the terminal, or pi's own components.
  ...lacking("tui", "start stop addChild removeChild clear render queryTerminalColors"),
  mode: "regular",
  terminal: mostlyUnavailable("tui.terminal", terminal),
  children: [],
  requestRender,
  renderNow: requestRender,
  invalidate: requestRender,
  addInputListener,
  removeInputListener,
  // The host decides how it draws.
  getShowHardwareCursor: () => false,
  setShowHardwareCursor() {},
  getClearOnShrink: () => false,
  setClearOnShrink() {},
  setFocus(component: Component | null) {
    const view = views.find((open) => open.component === component) ?? views.at(-1);
    view?.focus(component ?? undefined);
  },
  showOverlay: (component: Component, options?: OverlayOptions) => new Overlay(component, options).controls(),
  hideOverlay: () => overlays().at(-1)?.close(),
  hasOverlay: () => overlays().some(({ isShown }) => isShown),
} as unknown as TUI;
