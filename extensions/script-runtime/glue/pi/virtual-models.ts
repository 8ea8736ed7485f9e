/** Models that stand for whichever real one a script picks. */

import type { ExtensionVirtualModel } from "@earendil-works/pi-coding-agent";
import { host, type Json, toJson } from "../host.ts";
import type { Call } from "./calls.ts";
import { createContext } from "./context.ts";
import { seesConversation } from "./subscriptions.ts";

const routers = new Map<string, ExtensionVirtualModel>();

export function registerVirtualModel(model: ExtensionVirtualModel): void {
  const { provider, id, name, thinkingLevels, contextWindow, maxTokens, input } = model;
  host.registry.setVirtualModel(
    provider,
    id,
    toJson({ name, thinkingLevels, contextWindow, maxTokens, input }),
  );
  routers.set(`${provider}/${id}`, model);
  // A router chooses by the messages.
  seesConversation();
}

export function unregisterVirtualModel(provider: string, id: string): void {
  if (routers.delete(`${provider}/${id}`)) host.registry.setVirtualModel(provider, id, undefined);
}

export async function route(call: Call, json: Json): Promise<Json> {
  const request = { messages: [], ...JSON.parse(json), signal: call.signal };
  const name = `${request.model.provider}/${request.model.id}`;
  const router = routers.get(name);
  if (!router) throw new Error(`${name} is not registered`);
  const before = toJson(request.state);
  const { model, thinkingLevel, state } = await router.route(request, createContext(call));
  const changed = state !== undefined && toJson(state) !== before ? state : undefined;
  return toJson({ model: { provider: model.provider, id: model.id }, thinkingLevel, state: changed });
}
