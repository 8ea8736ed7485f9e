/** Who listens to which event, and what the host has to be told of that. */

import { host, type Offer } from "../host.ts";

/** Events are open JSON, which each hook reads in its own way. */
// biome-ignore lint/suspicious/noExplicitAny: the shape depends on the event's name
export type Loose = Record<string, any>;
export type Handler = (event: Loose, ctx: unknown) => unknown;

const words = (text: string) => new Set(text.split(/\s+/));

export const HOOKS =
  words(`tool_call tool_result user_bash input before_agent_start context context_with_system
  agent_before_settle before_provider_request before_provider_headers project_trust resources_discover
  session_before_switch session_before_fork session_before_compact session_before_tree markdown autocomplete
  terminal_input cache_warming_decision`);

/** Most scripts only watch these, which they can do without the permission that the hook needs. */
const HOOKS_IF_GRANTED = words("message_end turn_end");

const EVENTS_WITH_TEXT = words(`message_start message_update tool_execution_start tool_execution_update
  tool_execution_end agent_end session_compact session_tree provider_stream_event`);

const EVENTS =
  words(`session_start session_info_changed session_compact_failed session_shutdown agent_start turn_start
  agent_settled model_select thinking_level_select after_provider_response ui_prompt_start ui_prompt_end resize
  theme_change mcp_servers_change`);

const subscriptions = new Map<string, { offer?: Offer; handlers: Handler[] }>();

let hasAskedForConversation = false;

/** Whether the script may see text. Without that it carries on with what the host leaves in. */
export function seesConversation(): boolean {
  if (hasAskedForConversation) return host.environment.isGranted("conversation");
  hasAskedForConversation = true;
  return host.environment.request("conversation");
}

function offerFor(name: string): Offer | undefined {
  if (HOOKS.has(name)) return { Hook: name };
  if (HOOKS_IF_GRANTED.has(name)) return seesConversation() ? { Hook: name } : { Event: name };
  if (EVENTS_WITH_TEXT.has(name)) seesConversation();
  if (EVENTS_WITH_TEXT.has(name) || EVENTS.has(name) || name.startsWith("bus:")) return { Event: name };
  host.environment.log("Warning", `The event ${name} never fires here`);
  return undefined;
}

/** Adds a handler, and returns the function that removes it. */
export function subscribe(name: string, handler: Handler): () => void {
  if (typeof handler !== "function") throw new TypeError(`The handler for ${name} is not a function`);
  const subscription = subscriptions.get(name) ?? { offer: offerFor(name), handlers: [] };
  const { offer, handlers } = subscription;
  if (offer && handlers.length === 0) host.registry.register(offer);
  subscriptions.set(name, subscription);
  handlers.push(handler);
  let isSubscribed = true;
  return () => {
    if (!isSubscribed) return;
    isSubscribed = false;
    handlers.splice(handlers.indexOf(handler), 1);
    if (offer && handlers.length === 0) host.registry.withdraw(offer);
  };
}

/** Whether handlers of this name are called as a hook, whose answer counts. */
export const isHook = (name: string): boolean => "Hook" in (subscriptions.get(name)?.offer ?? {});

/** The handlers of child agents' inline extensions, by agent id. */
export const childHandlers = new Map<string, (name: string) => Handler[]>();

/** A copy, as a handler may subscribe or unsubscribe. */
export function handlersOf(name: string): Handler[] {
  return [...(subscriptions.get(name)?.handlers ?? [])];
}
