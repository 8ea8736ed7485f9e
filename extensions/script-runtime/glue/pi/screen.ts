/** Draws `pi-tui` components and pushes their lines to the host, which owns the terminal. */

import type { Component } from "@earendil-works/pi-tui";
import { guarded } from "../errors.ts";
import { host, type Maybe, type Size } from "../host.ts";
import { setTimeout } from "../web/timers.ts";
import { keybindings } from "./keys.ts";
import { subscribe } from "./subscriptions.ts";
import { onThemeChange } from "./theme.ts";

export type Disposable = Component & { dispose?(): void };

const FRAME_MILLISECONDS = 16;

export const terminalSize = (): Size => host.ui.terminalSize() ?? { width: 80, height: 24 };

const surfaces = new Set<Surface>();
let lastFrame = -Infinity;
let isFramePending = false;
let followsResize = false;

export function requestRender(): void {
  if (isFramePending || surfaces.size === 0) return;
  isFramePending = true;
  setTimeout(
    () => {
      isFramePending = false;
      lastFrame = host.clock.elapsed();
      for (const surface of surfaces) guarded(() => surface.draw());
    },
    lastFrame + FRAME_MILLISECONDS - host.clock.elapsed(),
  );
}

onThemeChange(() => {
  for (const { component } of surfaces) guarded(() => component.invalidate?.());
  requestRender();
});

/** A component that is on the screen. */
export class Surface {
  #shown: Maybe<string>;

  constructor(
    readonly component: Disposable,
    readonly push: (lines: readonly string[]) => void,
    public width: () => Maybe<number> = () => terminalSize().width,
  ) {
    keybindings();
    if (!followsResize) subscribe("resize", requestRender);
    followsResize = true;
    this.draw();
    surfaces.add(this);
  }

  draw(): void {
    const width = this.width();
    if (width === undefined) return;
    const lines = Array.from(this.component.render(width), String);
    const text = lines.join("\n");
    if (text !== this.#shown) this.push(lines);
    this.#shown = text;
  }

  close(): void {
    if (surfaces.delete(this)) guarded(() => this.component.dispose?.());
  }
}
