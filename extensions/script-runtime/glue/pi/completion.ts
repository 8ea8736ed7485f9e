/** The script's autocomplete providers, for the host's editor and for its own. */

import type { AutocompleteProvider, AutocompleteSuggestions } from "@earendil-works/pi-tui";
import { warn } from "../errors.ts";
import { host, type Maybe, toJson } from "../host.ts";
import { type Loose, subscribe } from "./subscriptions.ts";
import { FileSuggestions, usual } from "./suggestions.ts";

/** Tells whether an answer is what `current` last suggested. Unset if that was nothing. */
let isUsual: Maybe<(answer: AutocompleteSuggestions) => boolean>;

const innermost: AutocompleteProvider = {
  ...usual,
  async getSuggestions(...parameters) {
    const found = await usual.getSuggestions(...parameters);
    if (found instanceof FileSuggestions) {
      isUsual = (answer) => found.are(answer);
    } else if (found) {
      const given = toJson(found.items);
      isUsual = ({ items }) => toJson(items) === given;
    }
    return found;
  },
};

let outermost = innermost;
let isSubscribed = false;

/** For a script's own editor. */
export const editorCompletion: AutocompleteProvider = {
  get triggerCharacters() {
    return outermost.triggerCharacters;
  },
  getSuggestions: (...parameters) => outermost.getSuggestions(...parameters),
  applyCompletion: (...parameters) => outermost.applyCompletion(...parameters),
  shouldTriggerFileCompletion: (...parameters) =>
    outermost.shouldTriggerFileCompletion?.(...parameters) ?? true,
};

/** The text on either side of the cursor. */
type Prompt = { before: string; after: string; row: number; column: number };

const linesOf = ({ before, after }: Prompt) => (before + after).split("\n");

/** The host puts an item's value in place of the prefix, so each value becomes what the provider would write. */
function asReplacements({ prefix, items }: AutocompleteSuggestions, prompt: Prompt): AutocompleteSuggestions {
  const { before, after, row, column } = prompt;
  const texts = items.map((item) => {
    const { lines, cursorLine, cursorCol } = outermost.applyCompletion(
      linesOf(prompt),
      row,
      column,
      item,
      prefix,
    );
    const text = lines.join("\n");
    if (text.endsWith(after)) return text.slice(0, text.length - after.length);
    warn("An autocomplete provider's applyCompletion can't change the text after the cursor");
    return [...lines.slice(0, cursorLine), lines[cursorLine].slice(0, cursorCol)].join("\n");
  });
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

/** Having no answer leaves the suggestions to the host's editor, which asks one question at a time. */
async function suggest({ lines, cursorLine: row, cursorCol: column, signal }: Loose) {
  const [before, whole]: string[] = [lines.join("\n"), host.ui.editorText()];
  const prompt = { before, after: whole.startsWith(before) ? whole.slice(before.length) : "", row, column };
  isUsual = undefined;
  const found = await outermost.getSuggestions(linesOf(prompt), row, column, { signal });
  const wasUsual = isUsual as Maybe<(answer: AutocompleteSuggestions) => boolean>;
  if (!found) return wasUsual && { prefix: "", items: [] };
  return wasUsual?.(found) ? undefined : asReplacements(found, prompt);
}

export function addAutocompleteProvider(
  factory: (current: AutocompleteProvider) => AutocompleteProvider,
): void {
  if (!isSubscribed) subscribe("autocomplete", suggest);
  isSubscribed = true;
  outermost = factory(outermost);
}
