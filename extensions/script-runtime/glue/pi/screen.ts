/** Draws `pi-tui` components and pushes their lines to the host, which owns the terminal. */

import type { Component, OverlayHandle, OverlayOptions, TUI } from "@earendil-works/pi-tui";
import { guarded, report } from "../errors.ts";
import {
  type Handle,
  host,
  type Key,
  type Maybe,
  type Pending,
  type Position,
  type Size,
  toJson,
  type ViewEvent,
} from "../host.ts";
import { isFocusable } from "../tui/basics.ts";
import { mostlyUnavailable, unavailableError } from "../unavailable.ts";
import { setTimeout } from "../web/timers.ts";
import { keybindings } from "./keys.ts";
import { subscribe } from "./subscriptions.ts";
import { onThemeChange } from "./theme.ts";

export type Disposable = Component & { dispose?(): void };

const FRAME_MILLISECONDS = 16;

const terminalSize = (): Size => host.ui.terminalSize() ?? { width: 80, height: 24 };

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

  /** Makes the next drawing push its lines, even unchanged ones. */
  forget(): void {
    this.#shown = undefined;
  }

  close(): void {
    if (surfaces.delete(this)) guarded(() => this.component.dispose?.());
  }
}

/** The open views, oldest first. */
const views: View[] = [];

/** A surface that takes keys. */
export class View {
  handle: Handle;
  readonly #surface: Surface;
  #size: Maybe<Size>;
  #waiting: Maybe<Pending<ViewEvent>>;
  #focus: Maybe<Component>;
  /** The key being handled. */
  key: Maybe<Key>;
  isHidden = false;
  onText?: (text: string) => void;
  onClose?: () => void;

  constructor(
    public position: Position,
    readonly component: Disposable,
  ) {
    this.handle = host.views.open(position);
    this.#surface = new Surface(
      component,
      (lines) => host.view.draw(this.handle, lines),
      () => this.#size?.width,
    );
    views.push(this);
    this.focus(component);
    this.#listen().catch(report);
  }

  get isOpen(): boolean {
    return views.includes(this);
  }

  get takesKeys(): boolean {
    const { position } = this;
    return !this.isHidden && !(typeof position === "object" && JSON.parse(position.Overlay).nonCapturing);
  }

  focus(component: Maybe<Component>): void {
    if (this.#focus && isFocusable(this.#focus)) this.#focus.focused = false;
    this.#focus = component;
    if (component && isFocusable(component)) component.focused = true;
  }

  /** Opens an overlay anew, since the host puts the newest in front and gives it the keys if it takes them. */
  raise(takesKeys: boolean): void {
    if (!this.isOpen || this.isHidden || typeof this.position !== "object") return;
    this.position = { Overlay: toJson({ ...JSON.parse(this.position.Overlay), nonCapturing: !takesKeys }) };
    const previous = this.handle;
    this.handle = host.views.open(this.position);
    this.#waiting?.cancel();
    host.resources.release(previous);
    views.push(...views.splice(views.indexOf(this), 1));
    this.#surface.forget();
    this.#surface.draw();
    this.#listen().catch(report);
  }

  close(): void {
    if (!this.isOpen) return;
    views.splice(views.indexOf(this), 1);
    this.#waiting?.cancel();
    this.#surface.close();
    host.resources.release(this.handle);
    this.onClose?.();
  }

  async #listen(): Promise<void> {
    const { handle } = this;
    while (this.isOpen && this.handle === handle) {
      this.#waiting = host.view.next(handle);
      const event = await this.#waiting;
      if (event === "Closed") return this.close();
      guarded(() => this.#handle(event));
      requestRender();
    }
  }

  #handle(event: Exclude<ViewEvent, "Closed">): void {
    if ("Resize" in event) {
      this.#size = event.Resize;
      try {
        this.#surface.draw();
      } catch (error) {
        // A view that can't draw would hold the keys, unseen.
        this.close();
        throw error;
      }
    } else if ("Text" in event) {
      this.onText?.(event.Text);
    } else {
      this.key = event.Key;
      (this.#focus ?? this.component).handleInput?.(event.Key.raw);
    }
  }
}

export function overlayPosition(options: Maybe<OverlayOptions>, component: Component): Position {
  // As in pi, a component may state its own width.
  return { Overlay: toJson({ width: Reflect.get(component, "width"), ...options }) };
}

export function overlayHandle(view: View): OverlayHandle {
  const isFocused = () => views.findLast((open) => open.takesKeys) === view;
  return {
    hide: () => view.close(),
    setHidden(hidden) {
      view.isHidden = hidden;
      if (view.isOpen) host.view.setHidden(view.handle, hidden);
    },
    isHidden: () => view.isHidden,
    focus: () => view.raise(true),
    unfocus: () => isFocused() && view.raise(false),
    isFocused,
    getBounds: () => undefined,
  };
}

export function addInputListener(listener: (data: string) => unknown): () => void {
  return subscribe("terminal_input", ({ data }) => listener(data));
}

const overlays = () => views.filter(({ position }) => typeof position === "object");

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

/** What components get as `tui`. */
export const tui = {
  mode: "regular",
  terminal: mostlyUnavailable("tui.terminal", terminal),
  children: [],
  requestRender,
  renderNow: requestRender,
  invalidate: requestRender,
  addInputListener,
  getShowHardwareCursor: () => false,
  setFocus(component: Component | null) {
    const view = views.find((open) => open.component === component) ?? views.at(-1);
    view?.focus(component ?? undefined);
  },
  showOverlay: (component: Component, options?: OverlayOptions) =>
    overlayHandle(new View(overlayPosition(options, component), component)),
  hideOverlay: () => overlays().at(-1)?.close(),
  hasOverlay: () => overlays().some((view) => !view.isHidden),
  stop() {
    throw unavailableError("Taking over the terminal (tui.stop)");
  },
} as unknown as TUI;
