/** The parts of the screen that take keys and the mouse: panels, overlays and an editor. */

import type { Component, OverlayHandle, OverlayOptions, TuiMouseEvent } from "@earendil-works/pi-tui";
import { guarded, report } from "../errors.ts";
import {
  type Handle,
  host,
  type Key,
  type Maybe,
  type Pending,
  type Position,
  parseOptional,
  type Size,
  toJson,
  type ViewEvent,
} from "../host.ts";
import { dispatchMouseEvent, isFocusable, retargetMouseEvent } from "../tui/basics.ts";
import { type Disposable, requestRender, Surface, terminalSize } from "./screen.ts";
import { subscribe } from "./subscriptions.ts";

type MouseTarget = Parameters<typeof retargetMouseEvent>[1];

/** The open views, from back to front. */
export const views: View[] = [];

export class View {
  readonly handle: Handle;
  readonly #surface: Surface;
  #size: Maybe<Size>;
  #waitingForKey: Maybe<Pending<unknown>>;
  #waitingForMouse: Maybe<Pending<unknown>>;
  #focus: Maybe<Component>;
  /** The component that took the last press, and so gets the drag and the release. */
  #pressed: Maybe<MouseTarget>;
  /** The key being handled. */
  key: Maybe<Key>;
  onText?: (text: string) => void;
  onClose?: () => void;

  constructor(
    position: Position,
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
    if (component.handleMouse) this.#followMouse().catch(report);
  }

  get isOpen(): boolean {
    return views.includes(this);
  }

  get takesKeys(): boolean {
    return true;
  }

  focus(component: Maybe<Component>): void {
    if (this.#focus && isFocusable(this.#focus)) this.#focus.focused = false;
    this.#focus = component;
    if (component && isFocusable(component)) component.focused = true;
  }

  close(): void {
    if (!this.isOpen) return;
    views.splice(views.indexOf(this), 1);
    this.#waitingForKey?.cancel();
    this.#waitingForMouse?.cancel();
    this.#surface.close();
    host.resources.release(this.handle);
    this.onClose?.();
  }

  async #listen(): Promise<void> {
    while (this.isOpen) {
      const next = host.view.next(this.handle);
      this.#waitingForKey = next;
      const event = await next;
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

  async #followMouse(): Promise<void> {
    while (this.isOpen) {
      const next = host.view.nextMouse(this.handle);
      this.#waitingForMouse = next;
      const event = parseOptional<TuiMouseEvent>(await next);
      if (!event) return;
      guarded(() => this.#point(event));
      requestRender();
    }
  }

  #point(event: TuiMouseEvent): void {
    const held = event.type === "drag" || event.type === "release" ? this.#pressed : undefined;
    const result = held
      ? dispatchMouseEvent(held.component, retargetMouseEvent(event, held))
      : dispatchMouseEvent(this.component, event);
    if (event.type === "press") this.#pressed = result?.target;
  }
}

export class Overlay extends View {
  #isHidden = false;
  #fits = true;
  #capturesKeys: boolean;
  readonly #stopFollowingSize: Maybe<() => void>;

  constructor(component: Disposable, options: OverlayOptions = {}) {
    // As in pi, a component may state its own width.
    super({ Overlay: toJson({ width: Reflect.get(component, "width"), ...options }) }, component);
    this.#capturesKeys = !options.nonCapturing;
    const { visible } = options;
    if (!visible) return;
    const measure = () => {
      const { width, height } = terminalSize();
      this.#fits = visible(width, height);
      this.#show();
    };
    this.#stopFollowingSize = subscribe("resize", measure);
    guarded(measure);
  }

  get isShown(): boolean {
    return this.#fits && !this.#isHidden;
  }

  override get takesKeys(): boolean {
    return this.isShown && this.#capturesKeys;
  }

  override close(): void {
    this.#stopFollowingSize?.();
    super.close();
  }

  #show(): void {
    if (this.isOpen) host.view.setHidden(this.handle, !this.isShown);
  }

  setFocused(isFocused: boolean): void {
    if (!this.isOpen || !this.isShown) return;
    this.#capturesKeys = isFocused;
    host.view.setFocused(this.handle, isFocused);
    if (isFocused) views.push(...views.splice(views.indexOf(this), 1));
  }

  /** What a script steers it with. */
  controls(): OverlayHandle {
    const isFocused = () => views.findLast((open) => open.takesKeys) === this;
    return {
      hide: () => this.close(),
      setHidden: (hidden) => {
        this.#isHidden = hidden;
        this.#show();
      },
      isHidden: () => this.#isHidden,
      focus: () => this.setFocused(true),
      unfocus: (options) => {
        if (isFocused()) this.setFocused(false);
        const target = overlays().find(({ component }) => component === options?.target);
        target?.setFocused(true);
      },
      isFocused,
      getBounds: () => (this.isOpen ? parseOptional(host.view.bounds(this.handle)) : undefined),
    };
  }
}

export const overlays = (): Overlay[] => views.filter((view) => view instanceof Overlay);
