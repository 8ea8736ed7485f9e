/** `ctx.ui`. */

import type {
  ExtensionUIContext,
  ExtensionUIDialogOptions,
  Theme as PiTheme,
} from "@earendil-works/pi-coding-agent";
import { messageOf } from "../errors.ts";
import { abortable, type Dialog, facts, host, type Maybe, type Pending, toJson } from "../host.ts";
import { part } from "../parts.ts";
import { clearInterval, setInterval } from "../web/timers.ts";
import type { Call } from "./calls.ts";
import type { EditorFactory } from "./editor.ts";
import { keybindings } from "./keys.ts";
import { type Disposable, requestRender, Surface } from "./screen.ts";
import { subscribe } from "./subscriptions.ts";
import { theme as ownTheme, reloadTheme, themeNamed } from "./theme.ts";
import { addInputListener, tui } from "./tui.ts";
import { Overlay, View } from "./views.ts";

/** pi's class has private members, so ours can only stand in for it. */
export const theme = ownTheme as unknown as PiTheme;

const BRANCH_POLL_MILLISECONDS = 2000;

const isTerminal = () => facts.mode === "Tui";

const slots = new Map<string, Surface>();

/** Fills a slot with a component, or empties it. Outside the terminal, as in pi, no component is made. */
function fill(
  slot: string,
  make: Maybe<() => Disposable>,
  push: (lines: Maybe<readonly string[]>) => void,
): void {
  const previous = slots.get(slot);
  previous?.close();
  slots.delete(slot);
  if (make && isTerminal()) slots.set(slot, new Surface(make(), push));
  else if (previous) push(undefined);
}

const footer = (): {
  gitBranch?: string;
  statuses?: Record<string, string>;
  availableProviderCount?: number;
} => JSON.parse(host.ui.footerData());

const footerData = {
  getGitBranch: () => footer().gitBranch ?? null,
  getExtensionStatuses: () => new Map(Object.entries(footer().statuses ?? {})),
  getAvailableProviderCount: () => footer().availableProviderCount ?? 0,
  onBranchChange(listener: () => void) {
    let branch = footer().gitBranch;
    const timer = setInterval(() => {
      const previous = branch;
      branch = footer().gitBranch;
      if (branch !== previous) listener();
    }, BRANCH_POLL_MILLISECONDS);
    return () => clearInterval(timer);
  },
};

let followsSession = false;

/** pi draws everything at each change, so components count on being drawn when the session moves. */
function followSession(): void {
  if (followsSession || !isTerminal()) return;
  followsSession = true;
  for (const event of [
    "session_start",
    "agent_start",
    "turn_start",
    "agent_settled",
    "model_select",
    "thinking_level_select",
  ]) {
    subscribe(event, requestRender);
  }
}

const custom: ExtensionUIContext["custom"] = (factory, options = {}) =>
  new Promise((resolve, reject) => {
    if (!isTerminal()) return resolve(undefined as never);
    let view: Maybe<View>;
    let isDone = false;
    const done = (result: Parameters<typeof resolve>[0]) => {
      isDone = true;
      resolve(result);
      view?.close();
    };
    const show = (component: Disposable) => {
      if (isDone) return component.dispose?.();
      const { overlay, overlayOptions: placing, onHandle } = options;
      view = overlay
        ? new Overlay(component, typeof placing === "function" ? placing() : placing)
        : new View("Panel", component);
      view.onClose = () => resolve(undefined as never);
      if (view instanceof Overlay) onHandle?.(view.controls());
    };
    Promise.try(() => factory(tui, theme, keybindings() as never, done))
      .then(show)
      .catch(reject);
  });

const setWorking = (change: object) => host.ui.setWorking(toJson(change));
const optionalText = (text: unknown) => (text === undefined || text === null ? undefined : String(text));

const shared: Omit<ExtensionUIContext, "select" | "confirm" | "input" | "editor"> = {
  theme,
  custom,
  addAutocompleteProvider: (factory) =>
    isTerminal() ? part("completion").addAutocompleteProvider(factory) : undefined,
  notify: (message, type) =>
    host.ui.notify(String(message), type === "error" ? "Error" : type === "warning" ? "Warning" : "Info"),
  onTerminalInput: (handler) => (isTerminal() ? addInputListener(handler) : () => {}),
  setStatus(key, text) {
    host.ui.setStatus(String(key), optionalText(text));
    requestRender();
  },
  setTitle: (title) => host.ui.setTitle(String(title)),
  setWorkingMessage: (message) => setWorking({ message: message ?? null }),
  setWorkingVisible: (visible) => setWorking({ visible }),
  setWorkingIndicator: (indicator) => setWorking({ indicator: indicator ?? null }),
  setHiddenThinkingLabel: (label) => setWorking({ hiddenThinkingLabel: label ?? null }),
  setWidget(key, content, options) {
    const placement = options?.placement === "belowEditor" ? "BelowEditor" : "AboveEditor";
    const push = (lines: Maybe<readonly string[]>) => host.ui.setWidget(key, lines, placement);
    if (typeof content === "function") {
      followSession();
      fill(`widget ${key}`, () => content(tui, theme), push);
    } else {
      fill(`widget ${key}`, undefined, () => {});
      push(content?.map(String));
    }
  },
  setHeader(factory) {
    followSession();
    fill("header", factory && (() => factory(tui, theme)), (lines) => host.ui.setHeader(lines));
  },
  setFooter(factory) {
    followSession();
    fill("footer", factory && (() => factory(tui, theme, footerData)), (lines) => host.ui.setFooter(lines));
  },
  pasteToEditor: (text) => host.ui.paste(text),
  setEditorText: (text) => host.ui.setEditorText(text),
  getEditorText: () => (isTerminal() ? host.ui.editorText() : ""),
  getEditorComponent: () => (isTerminal() ? part("editor").getEditorComponent() : undefined),
  setEditorComponent: (factory) =>
    isTerminal() ? part("editor").setEditorComponent(factory as Maybe<EditorFactory>) : undefined,
  getAllThemes: () => JSON.parse(host.ui.themes()),
  getTheme: (name) => themeNamed(name) as Maybe<PiTheme>,
  setTheme(choice) {
    try {
      host.ui.setTheme(typeof choice === "string" ? choice : (choice.name ?? ""));
      reloadTheme();
      return { success: true };
    } catch (error) {
      return { success: false, error: messageOf(error) };
    }
  },
  getToolsExpanded: () => host.ui.toolsExpanded(),
  setToolsExpanded: (expanded) => host.ui.setToolsExpanded(Boolean(expanded)),
};

export function createUi(call: Call): ExtensionUIContext {
  async function ask<T>(
    title: string,
    options: Maybe<ExtensionUIDialogOptions>,
    open: (dialog: Dialog) => Pending<T>,
  ) {
    const timeout_ms = options?.timeout && options.timeout > 0 ? Math.ceil(options.timeout) : undefined;
    try {
      // It holds for the next dialog alone.
      if (options?.blockedKind && !options.signal?.aborted) setWorking({ blockedKind: options.blockedKind });
      return await abortable(
        () => open({ title: String(title), call: call.id, timeout_ms }),
        options?.signal,
      );
    } catch (error) {
      if (options?.signal?.aborted) return undefined;
      throw error;
    }
  }
  return {
    ...shared,
    select: (title, choices, options) =>
      ask(title, options, (dialog) => host.ui.select(dialog, choices.map(String))),
    confirm: async (title, message, options) =>
      (await ask(title, options, (dialog) => host.ui.confirm(dialog, String(message ?? "")))) ?? false,
    input: (title, placeholder, options) =>
      ask(title, options, (dialog) => host.ui.input(dialog, optionalText(placeholder))),
    editor: (title, prefill) => ask(title, undefined, (dialog) => host.ui.edit(dialog, prefill ?? "")),
  };
}
