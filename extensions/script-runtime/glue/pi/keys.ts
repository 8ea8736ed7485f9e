/** The user's keybindings, in `pi-tui`'s manager. */

import type { Keybinding, KeyId } from "@earendil-works/pi-tui";
import { host, type Maybe } from "../host.ts";
import { KeybindingsManager, setKeybindings, TUI_KEYBINDINGS } from "../tui/basics.ts";
import { theme } from "./theme.ts";

let manager: Maybe<KeybindingsManager>;

/** Reads the bindings at first use. `pi-tui`'s components follow them from then on. */
export function keybindings(): KeybindingsManager {
  if (!manager) {
    const bound: Record<string, KeyId[]> = JSON.parse(host.ui.keybindings());
    const definitions = Object.entries(bound).map(([action, defaultKeys]) => [action, { defaultKeys }]);
    manager = new KeybindingsManager({ ...TUI_KEYBINDINGS, ...Object.fromEntries(definitions) });
    setKeybindings(manager);
  }
  return manager;
}

export function keyText(action: Keybinding): string {
  return keybindings().getKeys(action).join("/");
}

export function rawKeyHint(key: string, description: string): string {
  return `${theme.fg("dim", key)} ${theme.fg("muted", description)}`;
}

export function keyHint(action: Keybinding, description: string): string {
  return rawKeyHint(keyText(action), description);
}
