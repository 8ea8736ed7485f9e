/** A script's own prompt editor, in place of the host's. */

import type {
  EditorComponent,
  EditorOptions,
  EditorTheme,
  Keybinding,
  KeybindingsManager,
  TUI,
} from "@earendil-works/pi-tui";
import { host, type Maybe } from "../host.ts";
import { parseKey } from "../tui/basics.ts";
import { Editor } from "../tui/widgets.ts";
import { editorCompletion } from "./completion.ts";
import { keybindings } from "./keys.ts";
import { getEditorTheme } from "./theme.ts";
import { tui } from "./tui.ts";
import { View } from "./views.ts";

export type EditorFactory = (
  tui: TUI,
  theme: EditorTheme,
  keybindings: KeybindingsManager,
) => EditorComponent;

/** The actions that pi offers at the prompt; other `app.` keys belong to its selectors. */
const PROMPT_ACTION =
  /^app\.(interrupt|clear|exit|suspend|(clipboard|editor|message|model|thinking|tools)\.|session\.(new|fork|resume|tree))/;

let installed: Maybe<{ factory: EditorFactory; view: View }>;

export class CustomEditor extends Editor {
  readonly actionHandlers = new Map<string, () => void>();
  onEscape?: () => void;
  onCtrlD?: () => void;

  constructor(
    tui: TUI,
    theme: EditorTheme,
    readonly keybindings: KeybindingsManager,
    options?: EditorOptions,
  ) {
    super(tui, theme, options);
  }

  onAction(action: string, handler: () => void): void {
    this.actionHandlers.set(action, handler);
  }

  override handleInput(data: string): void {
    const actions = Object.keys(keybindings().getResolvedBindings()).filter((action) =>
      keybindings().matches(data, action as Keybinding),
    );
    const action = actions.find((name) => this.#isForPi(name));
    // A chord that no action claims may be some extension's shortcut.
    const isUnbound =
      actions.every((name) => name.startsWith("app.")) && /ctrl\+|alt\+|^f\d/.test(parseKey(data) ?? "");
    const own =
      { "app.interrupt": this.onEscape, "app.exit": this.onCtrlD }[action ?? ""] ??
      this.actionHandlers.get(action ?? "");
    if (own) own();
    else if ((action || isUnbound) && installed?.view.key)
      host.view.pass(installed.view.handle, installed.view.key);
    else super.handleInput(data);
  }

  #isForPi(action: string): boolean {
    if (action === "app.interrupt") return !this.isShowingAutocomplete();
    if (action === "app.exit") return this.getText() === "";
    return PROMPT_ACTION.test(action) || this.actionHandlers.has(action);
  }
}

export const getEditorComponent = (): Maybe<EditorFactory> => installed?.factory;

export function setEditorComponent(factory: Maybe<EditorFactory>): void {
  installed?.view.close();
  if (!factory) return;
  const editor = factory(tui, getEditorTheme(), keybindings());
  const view = new View("Editor", editor);
  installed = { factory, view };
  const text = () => editor.getExpandedText?.() ?? editor.getText();
  view.onText = (replacement) => replacement !== text() && editor.setText(replacement);
  view.onClose = () => {
    installed = undefined;
  };
  editor.setAutocompleteProvider?.(editorCompletion);
  editor.onChange = () => view.isOpen && host.view.setText(view.handle, text());
  editor.onSubmit = (prompt) => {
    if (!prompt.trim()) return;
    editor.addToHistory?.(prompt);
    host.view.submit(view.handle, prompt);
  };
}
