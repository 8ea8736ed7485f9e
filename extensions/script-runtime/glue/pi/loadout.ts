/** How tools reach the model: the script's say in that, and the namespaces whose tools are still to come. */

import type { ExtensionAPI, ToolDefinition, ToolLoadout } from "@earendil-works/pi-coding-agent";
import { guarded } from "../errors.ts";
import { host, type Json, type Maybe, toJson } from "../host.ts";
import type { Call } from "./calls.ts";
import { tools } from "./tools.ts";

type ToolInfo = ReturnType<ExtensionAPI["getAllTools"]>[number];
type PendingNamespace = ReturnType<ExtensionAPI["getPendingNamespaces"]>[number];

interface Listing {
  declared: string[];
  callable: string[];
  registered: ToolInfo[];
}

/** Only the script's own tools can say which others they reach, as that is a function. */
export function allTools(): ToolInfo[] {
  const listed: ToolInfo[] = JSON.parse(host.registry.allTools());
  return listed.map((tool) => ({ ...tool, reachesTools: tools.get(tool.name)?.reachesTools }));
}

/** The tools that `ctx.executeTool` runs. */
export function callableTools(): ToolInfo[] {
  const active = host.registry.activeTools();
  return allTools().filter(
    ({ name, exposure }) =>
      exposure === "codemode" || exposure === "deferred" || (exposure === "direct" && active.includes(name)),
  );
}

function loadoutOf({ declared, callable, registered }: Listing): ToolLoadout {
  const byName = new Map(registered.map((tool) => [tool.name, tool]));
  const named = (names: string[]) => names.flatMap((name) => byName.get(name) ?? []) as never[];
  return {
    declared: named(declared),
    callable: named(callable),
    registered: registered as never[],
    getExposure: (name) => byName.get(name)?.exposure ?? "direct",
    getNamespace: (name) => byName.get(name)?.namespace,
    getPromptGuidelines: (name) => byName.get(name)?.promptGuidelines ?? [],
  };
}

const ownAmong = ({ declared }: Listing): ToolDefinition[] =>
  declared.flatMap((name) => tools.get(name) ?? []);

export function prepareLoadout(_: Call, json: Json): Json {
  const listing: Listing = JSON.parse(json);
  const loadout = loadoutOf(listing);
  const changes = ownAmong(listing).map((tool) => guarded(() => tool.prepareLoadout?.(loadout)));
  return toJson({
    descriptions: Object.assign({}, ...changes.map((change) => change?.descriptions)),
    hiddenDeclarations: changes.flatMap((change) => change?.hiddenDeclarations ?? []),
  });
}

export function directCallError(_: Call, json: Json): Maybe<Json> {
  const event: Listing & { toolName: string } = JSON.parse(json);
  for (const tool of ownAmong(event)) {
    const message = guarded(() => tool.directCallError?.(event.toolName, loadoutOf(event)));
    if (message !== undefined) return toJson({ message });
  }
  return undefined;
}

const pending = new Set<PendingNamespace>();

export const registerPendingNamespace: ExtensionAPI["registerPendingNamespace"] = (namespace, loaded) => {
  for (const earlier of pending) if (earlier.namespace.name === namespace.name) pending.delete(earlier);
  const declared = { namespace, ready: loaded.then(() => {}) };
  pending.add(declared);
  const forget = () => pending.delete(declared);
  declared.ready.then(forget, forget);
};

export const getPendingNamespaces = (): PendingNamespace[] => [...pending];
