/** The usual suggestions, as the provider that a script's own providers wrap. */

import type { AutocompleteItem, AutocompleteProvider, AutocompleteSuggestions } from "@earendil-works/pi-tui";
import { facts, host, type Maybe } from "../host.ts";
import { CombinedAutocompleteProvider, fuzzyFilter } from "../tui/widgets.ts";

/** The terminal UI's own commands, which the host doesn't list. */
const BUILT_IN_COMMANDS =
  `model thinking new resume tree fork compact settings extensions tools scoped-models login
  logout name session clone import export share copy trust reload hotkeys changelog bug debug quit`.split(
    /\s+/,
  );

const SKIPPED_FOLDERS = [".git", "node_modules", "target"];
const MAX_LISTED_FILES = 5000;
const MAX_SUGGESTIONS = 20;

function combined(): CombinedAutocompleteProvider {
  const commands = [
    ...BUILT_IN_COMMANDS.map((name) => ({ name })),
    ...JSON.parse(host.registry.allCommands()),
  ];
  return new CombinedAutocompleteProvider(commands, facts.cwd);
}

function entriesOf(folder: string) {
  try {
    return host.files.readFolder(folder || ".");
  } catch {
    // The host has asked for the grant, and a folder that can't be read suggests nothing.
    return [];
  }
}

/** The best matches below the folder that `query` names, looking at the shallowest paths first. */
function filesLike(query: string): AutocompleteItem[] {
  const root = query.slice(0, query.lastIndexOf("/") + 1);
  const [folders, paths]: string[][] = [[root], []];
  for (const folder of folders) {
    if (paths.length >= MAX_LISTED_FILES) break;
    for (const { name, kind } of entriesOf(folder)) {
      if (SKIPPED_FOLDERS.includes(name)) continue;
      const path = folder + name + (kind === "Folder" ? "/" : "");
      paths.push(path);
      if (kind === "Folder") folders.push(path);
    }
  }
  const best = fuzzyFilter(paths, query.slice(root.length), (path) => path.slice(root.length));
  return best.slice(0, MAX_SUGGESTIONS).map((path) => ({
    value: path.includes(" ") ? `@"${path}"` : `@${path}`,
    label: /[^/]+\/?$/.exec(path)?.[0] ?? path,
    description: path,
  }));
}

/** Files are listed only once `items` is read, so that a provider that passes them on needs no grant. */
export class FileSuggestions implements AutocompleteSuggestions {
  declare items: AutocompleteItem[];
  #items: Maybe<AutocompleteItem[]>;
  #listed: Maybe<string>;

  constructor(public prefix: string) {
    // An own property, so that a copy made by spreading has it.
    Object.defineProperty(this, "items", {
      enumerable: true,
      get: () => {
        this.#items ??= filesLike(prefix.replace(/^@"?/, ""));
        this.#listed ??= JSON.stringify(this.#items);
        return this.#items;
      },
      set: (items) => {
        this.#items = items;
      },
    });
  }

  /** Whether `answer` is just these suggestions. */
  are(answer: AutocompleteSuggestions): boolean {
    return this.#items ? JSON.stringify(answer.items) === this.#listed : answer === this;
  }
}

export const usual: AutocompleteProvider = {
  async getSuggestions(lines, row, column, options) {
    const before = lines[row].slice(0, column);
    const mention = /(?<=^|[\s('=])@("[^"]*|\S*)$/.exec(before)?.[0];
    if (mention) return new FileSuggestions(mention);
    const isCommand = row === 0 && /^\/[^\s/]*$/.test(before);
    return isCommand || options.force ? combined().getSuggestions(lines, row, column, options) : null;
  },
  applyCompletion: (...parameters) =>
    new CombinedAutocompleteProvider([], facts.cwd).applyCompletion(...parameters),
  shouldTriggerFileCompletion: (...parameters) =>
    new CombinedAutocompleteProvider([], facts.cwd).shouldTriggerFileCompletion(...parameters),
};
