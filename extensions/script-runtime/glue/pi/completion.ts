/** The script's autocomplete providers, for the host's editor and for its own. */

import type { AutocompleteProvider, AutocompleteSuggestions } from "@earendil-works/pi-tui";
import { facts, host, type Maybe } from "../host.ts";
import { piTui } from "../tui/module.ts";
import { subscribe } from "./subscriptions.ts";

const commands = () =>
  new piTui.CombinedAutocompleteProvider(JSON.parse(host.registry.allCommands()), facts.cwd);

/** Having no answer is what leaves the suggestions to the editor. */
const silent: AutocompleteProvider = {
  getSuggestions: async () => null,
  applyCompletion: (...parameters) =>
    new piTui.CombinedAutocompleteProvider([], facts.cwd).applyCompletion(...parameters),
  shouldTriggerFileCompletion: () => false,
};

let added: Maybe<AutocompleteProvider>;

/** For a script's own editor. It completes no paths, which would need a grant to read the project. */
export const editorCompletion: AutocompleteProvider = {
  ...silent,
  get triggerCharacters() {
    return added?.triggerCharacters;
  },
  getSuggestions: async (lines, ...rest) =>
    (await added?.getSuggestions(lines, ...rest)) ??
    (/^\/\S*$/.test(lines.join("\n")) ? commands().getSuggestions(lines, ...rest) : null),
  applyCompletion: (...parameters) => (added ?? silent).applyCompletion(...parameters),
};

/** The host puts an item's value in place of the prefix, so each value becomes what the provider would write. */
function asReplacements(
  provider: AutocompleteProvider,
  { prefix, items }: AutocompleteSuggestions,
  [lines, row, column]: [string[], number, number],
): AutocompleteSuggestions {
  const before = lines.join("\n");
  const results = items.map((item) => provider.applyCompletion([...lines], row, column, item, prefix));
  const texts = results.map((result) => result.lines.join("\n"));
  const kept = before.slice(0, Math.max(0, before.length - prefix.length));
  const start = texts.every((text) => text.startsWith(kept)) ? kept.length : 0;
  return {
    prefix: before.slice(start),
    items: items.map((item, index) => ({
      ...item,
      label: item.label ?? item.value,
      value: texts[index].slice(start),
    })),
  };
}

export function addAutocompleteProvider(
  factory: (current: AutocompleteProvider) => AutocompleteProvider,
): void {
  if (facts.mode !== "Tui") return;
  if (!added) {
    subscribe("autocomplete", async ({ lines, cursorLine, cursorCol, signal }) => {
      const provider = added ?? silent;
      const found = await provider.getSuggestions(lines, cursorLine, cursorCol, { signal });
      return found && asReplacements(provider, found, [lines, cursorLine, cursorCol]);
    });
  }
  added = factory(added ?? silent);
}
