/** Runs a script's handlers for an event or a hook, and combines their results as pi does. */

import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { report } from "../errors.ts";
import {
  host,
  type Invocation,
  type Json,
  type Maybe,
  refreshFacts,
  type ToolOutput,
  toJson,
  type Verdict,
} from "../host.ts";
import { unavailableError } from "../unavailable.ts";
import { TextDecoder } from "../web/text.ts";
import { receive } from "./bus.ts";
import { type Call, fromOutput, toOutput } from "./calls.ts";
import { createContext } from "./context.ts";
import { ReplyBuilder } from "./replies.ts";
import { childHandlers, type Handler, handlersOf, type Loose } from "./subscriptions.ts";

/** Folds one handler's result into the event, which later handlers see, or into the answer. True ends the round. */
type Fold = (result: Loose, event: Loose, answer: Loose) => unknown;

interface Rule {
  /** The event's keys that a handler may change in place, or by returning them. Those that differ are the answer. */
  mutable?: string[];
  fold?: Fold;
}

const firstAnswer: Fold = (result, _, answer) => Object.assign(answer, result);
const untilCancelled: Fold = (result, _, answer) => {
  if (!result.cancel) delete result.cancel;
  return Object.assign(answer, result).cancel;
};
const boundary: Rule = { mutable: ["entries", "continue"] };

const RULES: Record<string, Rule> = {
  input: {
    fold(result, event, answer) {
      if (result.action === "transform")
        Object.assign(event, { text: result.text, images: result.images ?? event.images });
      if (result.action === "transform" || result.action === "handled") {
        Object.assign(answer, { action: result.action, text: event.text, images: event.images });
      }
      return result.action === "handled";
    },
  },
  before_agent_start: {
    mutable: ["systemPrompt", "systemPromptOptions"],
    fold({ message }, _, answer) {
      if (message)
        Object.assign(
          answer,
          answer.message ? { messages: [...(answer.messages ?? []), message] } : { message },
        );
    },
  },
  context: { mutable: ["messages"] },
  context_with_system: { mutable: ["messages"] },
  message_end: { mutable: ["message"] },
  turn_end: boundary,
  agent_before_settle: boundary,
  before_provider_request: {
    mutable: ["payload"],
    fold(result, event) {
      event.payload = result;
    },
  },
  before_provider_headers: { mutable: ["headers"] },
  cache_warming_decision: { mutable: ["action"] },
  project_trust: {
    fold: (result, event, answer) => result.trusted !== "undecided" && firstAnswer(result, event, answer),
  },
  resources_discover: {
    fold(result, _, answer) {
      for (const key of ["skillPaths", "promptPaths", "themePaths"])
        answer[key] = [...(answer[key] ?? []), ...(result[key] ?? [])];
    },
  },
  session_before_switch: { fold: untilCancelled },
  session_before_fork: { fold: untilCancelled },
  session_before_compact: { fold: untilCancelled },
  session_before_tree: { fold: untilCancelled },
  user_bash: { fold: firstAnswer },
  markdown: { mutable: ["markdown"] },
  autocomplete: { fold: firstAnswer },
  terminal_input: {
    mutable: ["data"],
    fold: (result, event, answer) => result.consume && firstAnswer({ consume: true }, event, answer),
  },
};

function withSignal(event: Loose, call: Call): Loose {
  return Object.defineProperty(event, "signal", { get: () => call.signal });
}

/** The script's own handlers see a child's requests, but not the course of its run. */
function handlersFor({ agent }: Call, name: string): Handler[] {
  if (!agent) return handlersOf(name);
  const own = name.startsWith("before_provider_") ? handlersOf(name) : [];
  return [...own, ...(childHandlers.get(agent)?.(name) ?? [])];
}

/** The answer is `undefined` unless the script changed something, since only a change needs `steer`. */
export async function hook(call: Call, name: string, json: Json): Promise<Maybe<Json>> {
  const { mutable = [], fold } = RULES[name];
  const event: Loose = withSignal({ ...JSON.parse(json), type: name }, call);
  if (name === "session_before_compact") reviveFileSets(event.preparation?.fileOps ?? {});
  if (RULES[name] === boundary) addPreview(event, call);
  const before = mutable.map((key) => toJson(event[key]));
  const ctx = createContext(call);
  if (name === "before_agent_start") ctx.getSystemPrompt = () => event.systemPrompt;
  const answer: Loose = {};
  const handlers = handlersFor(call, name);
  for (const handler of handlers) {
    const result = (await Promise.try(handler, event, ctx).catch((error) => {
      // One handler's failure must not undo the others' work, unless it is a guard's.
      if (handlers.length === 1 || name === "user_bash") throw error;
      report(error);
    })) as Maybe<Loose>;
    if (!result || typeof result !== "object") continue;
    for (const key of mutable) if (result[key] !== undefined) event[key] = result[key];
    if (fold?.(result, event, answer)) break;
  }
  mutable.forEach((key, index) => {
    if (toJson(event[key]) !== before[index]) answer[key] = event[key];
  });
  if (name === "user_bash" && answer.operations) {
    offeredOperations.set(++lastOperations, answer.operations);
    return toJson({ operations: lastOperations });
  }
  return Object.keys(answer).length > 0 ? toJson(answer) : undefined;
}

/** pi hands these over as sets, which JSON lacks. */
function reviveFileSets(fileOps: Loose): void {
  for (const [kind, files] of Object.entries(fileOps)) fileOps[kind] = new Set(files);
}

/** The operations that `user_bash` answered with, until the host has them run. */
const offeredOperations = new Map<number, BashOperations>();
let lastOperations = 0;

export async function bashOperations(call: Call, json: Json): Promise<Json> {
  const { command, cwd, operations: key } = JSON.parse(json);
  const operations = offeredOperations.get(key);
  if (!operations) throw new Error("The extension was restarted before it could run the command");
  offeredOperations.delete(key);
  const decoder = new TextDecoder();
  const send = (text: string) => text && call.id !== undefined && host.calls.emit(call.id, toJson(text));
  const onData = (piece: Uint8Array | string) =>
    send(typeof piece === "string" ? piece : decoder.decode(piece, { stream: true }));
  const { exitCode } = await operations.exec(command, cwd, { signal: call.signal, onData });
  send(decoder.decode());
  return toJson({ exitCode });
}

/** Made when it is read, since it copies the whole context. */
function addPreview(event: Loose, call: Call): void {
  const get = () => {
    if (call.agent) throw unavailableError(`The context of a child agent's ${event.type}`);
    return JSON.parse(host.session.preview(toJson(event.entries ?? [])));
  };
  Object.defineProperty(event, "context", { get });
}

function toolEvent(type: string, { id, name, arguments: input, parent_id }: Invocation): Loose {
  return {
    type,
    toolCallId: id,
    toolName: name,
    input: JSON.parse(input),
    ...(parent_id && { parentToolCallId: parent_id }),
  };
}

export async function toolCall(call: Call, invocation: Invocation): Promise<Verdict> {
  // In pi, a script meets the user's own `!` commands only in `user_bash`.
  if (invocation.from_user) return "Allow";
  const event = toolEvent("tool_call", invocation);
  const before = toJson(event.input);
  const ctx = createContext(call);
  for (const handler of handlersOf("tool_call")) {
    const result = (await handler(event, ctx)) as Maybe<Loose>;
    if (!result?.block) continue;
    const reason = String(result.reason || "An extension blocked this call");
    return result.terminate ? { EndRun: reason } : { Block: reason };
  }
  const after = toJson(event.input);
  return after === before ? "Allow" : { Rewrite: after };
}

export async function toolResult(
  call: Call,
  invocation: Invocation,
  output: ToolOutput,
): Promise<Maybe<ToolOutput>> {
  if (invocation.from_user) return undefined;
  const event = Object.assign(toolEvent("tool_result", invocation), fromOutput(output));
  const before = toJson(toOutput(event));
  const ctx = createContext(call);
  for (const handler of handlersOf("tool_result")) {
    const result = ((await handler(event, ctx)) ?? {}) as Loose;
    // It may no longer match the new content.
    if (result.content !== undefined) event.structuredContent = undefined;
    for (const key of ["content", "details", "structuredContent", "isError", "usage"]) {
      if (result[key] !== undefined) Object.assign(event, { [key]: result[key] });
    }
  }
  const after = toOutput(event);
  return toJson(after) === before ? undefined : after;
}

let reply = new ReplyBuilder();

/** Delivers an event. Every handler runs, and the first failure is the one reported. */
export async function notify(call: Call, name: string, payload: Json): Promise<void> {
  if (name.startsWith("bus:")) return receive(name, payload);
  const event: Loose = { ...JSON.parse(payload), type: name };
  if (name === "session_start") refreshFacts();
  if (name === "mcp_servers_change") event.servers = JSON.parse(host.registry.mcpServers());
  // The host sends the delta alone, and pi's scripts expect the message so far with it.
  if (name === "message_start") reply = new ReplyBuilder(JSON.parse(payload).message);
  if (name === "message_update") {
    event.assistantMessageEvent = reply.add(event.assistantMessageEvent ?? {});
    event.message = reply.message;
  }
  const ctx = createContext(call);
  const failures: unknown[] = [];
  for (const handler of handlersOf(name))
    await Promise.try(handler, event, ctx).catch((error) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}
