/** `pi.events`. The script's own listeners get the very value, at once; other extensions get a copy. */

import type { EventBus } from "@earendil-works/pi-coding-agent";
import { report } from "../errors.ts";
import { host, type Json, toJson } from "../host.ts";
import { handlersOf, type Loose, subscribe } from "./subscriptions.ts";

/** What the script has sent and heard already. The host delivers it to the sender too. */
const echoes = new Map<string, Json[]>();

function deliver(name: string, data: unknown): void {
  for (const handler of handlersOf(name)) Promise.try(handler, data as Loose, undefined).catch(report);
}

export function receive(name: string, payload: Json): void {
  const data = JSON.parse(payload);
  const sent = echoes.get(name) ?? [];
  const index = sent.indexOf(toJson(data));
  if (index >= 0) sent.splice(index, 1);
  else deliver(name, data);
}

export const events: EventBus = {
  emit(channel, data) {
    const name = `bus:${channel}`;
    try {
      const payload = toJson(data);
      host.bus.emit(channel, payload);
      if (handlersOf(name).length > 0) echoes.set(name, [...(echoes.get(name) ?? []), payload]);
    } catch (error) {
      host.environment.log("Warning", `${channel} reaches no other extension: ${error}`);
    }
    deliver(name, data);
  },
  on: (channel, handler) => subscribe(`bus:${channel}`, (data) => handler(data)),
};

/** A bus of the script's own. */
export function createEventBus(): EventBus & { clear(): void } {
  const listeners = new Set<{ channel: string; handler(data: unknown): void }>();
  return {
    emit(channel, data) {
      for (const listener of [...listeners])
        if (listener.channel === channel) Promise.try(listener.handler, data).catch(report);
    },
    on(channel, handler) {
      const listener = { channel, handler };
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    clear: () => listeners.clear(),
  };
}
