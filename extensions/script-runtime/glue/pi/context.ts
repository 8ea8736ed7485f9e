/** The `ctx` that handlers, commands and tools receive. */

import type {
  ExtensionCommandContext,
  ExtensionContext,
  ExtensionToolContext,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { report } from "../errors.ts";
import { abortable, facts, helper, host, optionalJson, parseOptional, toJson } from "../host.ts";
import { isDeepStrictEqual } from "../node/util.ts";
import { mostlyUnavailable } from "../unavailable.ts";
import { type Call, fromOutput } from "./calls.ts";
import { callableTools } from "./loadout.ts";
import { modelRegistry } from "./models.ts";
import { sessionManager, state } from "./session.ts";
import { subscribe } from "./subscriptions.ts";
import { createUi } from "./ui.ts";

const systemPrompt = () => JSON.parse(host.session.systemPrompt());

const CALL = Symbol("call");

export const callOf = (ctx: unknown): Call | undefined => Reflect.get(ctx as object, CALL);

export function createContext(call: Call): ExtensionContext {
  let ui: ExtensionContext["ui"] | undefined;
  return {
    ...{ [CALL]: call },
    get ui() {
      ui ??= createUi(call);
      return ui;
    },
    mode: facts.mode.toLowerCase() as ExtensionContext["mode"],
    hasUI: facts.mode === "Tui" || facts.mode === "Rpc",
    cwd: call.cwd,
    sessionManager,
    modelRegistry,
    get model() {
      return parseOptional<ExtensionContext["model"]>(host.models.current());
    },
    get scopedModels() {
      return JSON.parse(host.models.catalogue("Scoped")).map((model: unknown) => ({ model }));
    },
    get thinkingLevel() {
      return host.models.thinkingLevel() as ExtensionContext["thinkingLevel"];
    },
    get signal() {
      return state().isIdle ? undefined : call.signal;
    },
    isIdle: () => state().isIdle,
    isProjectTrusted: () => host.environment.info().project_trusted,
    hasPendingMessages: () => state().hasPendingMessages,
    abort: () => host.steering.abort(),
    shutdown: () => host.steering.shutDown(),
    getContextUsage: () => parseOptional(host.session.contextUsage()),
    getSystemPrompt: () => systemPrompt().systemPrompt,
    compact({ customInstructions, onComplete, onError = report } = {}) {
      host.steering.compact(customInstructions).then((result) => onComplete?.(JSON.parse(result)), onError);
    },
  };
}

/** Adds members to a context without reading its getters. */
function extend<Extra extends object>(call: Call, extra: Extra): ExtensionContext & Extra {
  return Object.defineProperties(
    createContext(call),
    Object.getOwnPropertyDescriptors(extra),
  ) as ExtensionContext & Extra;
}

export function createToolContext(call: Call, toolCallId: string): ExtensionToolContext {
  let nestedCalls = 0;
  return extend<Omit<ExtensionToolContext, keyof ExtensionContext>>(call, {
    get tools() {
      return callableTools() as never[];
    },
    async executeTool(name, parameters, options) {
      const toolCall = {
        type: "toolCall" as const,
        id: `${toolCallId}/${++nestedCalls}`,
        name,
        arguments: parameters as never,
      };
      const { signal, onUpdate } = options ?? {};
      const stopFollowing =
        onUpdate &&
        subscribe("tool_execution_update", (event) => {
          // The host gives the call an id of its own.
          const isThisCall = event.parentToolCallId === toolCallId && event.toolName === name;
          if (isThisCall && isDeepStrictEqual(event.args, JSON.parse(toJson(parameters))))
            onUpdate(event.partialResult);
        });
      const output = abortable(() => host.agents.callTool(call.id, name, toJson(parameters)), signal);
      const result = fromOutput(await output.finally(stopFollowing));
      return { toolCall, result, isError: result.isError };
    },
  });
}

export const sending = {
  sendMessage: (message: object, options?: object) =>
    host.steering.sendMessage(toJson(message), toJson(options ?? {})),
  sendUserMessage: (content: unknown, options?: object) =>
    host.steering.sendUserMessage(toJson(content), toJson(options ?? {})),
};

/** What `newSession`'s `setup` may write. */
const newSessionWriter = mostlyUnavailable("sessionManager", {
  ...sessionManager,
  appendSessionInfo: (name: string) => host.session.setName(name),
  appendCustomEntry: (customType: string, data: unknown) =>
    host.session.appendEntry(customType, optionalJson(data)),
  appendMessage(message: object) {
    helper("appendMessage", message);
    return state().leafId;
  },
  appendCustomMessageEntry: (customType: string, content: unknown, display: boolean, details: unknown) =>
    sending.sendMessage({ customType, content, display, details }),
}) as SessionManager;

export function createCommandContext(call: Call): ExtensionCommandContext {
  type Options = Parameters<ExtensionCommandContext["newSession"]>[0];
  const replaced = async (action: Promise<boolean>, options: Options) => {
    if (!(await action)) return { cancelled: true };
    await options?.setup?.(newSessionWriter);
    await options?.withSession?.(
      Object.assign(createCommandContext(call), {
        sendMessage: async (message: object, options?: object) => sending.sendMessage(message, options),
        async sendUserMessage(content: unknown, options?: object) {
          sending.sendUserMessage(content, options);
          await host.session.waitForIdle();
        },
      }),
    );
    return { cancelled: false };
  };
  return extend<Omit<ExtensionCommandContext, keyof ExtensionContext>>(call, {
    getSystemPromptOptions: () => systemPrompt().systemPromptOptions,
    waitForIdle: () => host.session.waitForIdle(),
    newSession: (options) => replaced(host.steering.newSession(options?.parentSession), options),
    switchSession: (path, options) => replaced(host.steering.switchSession(path), options),
    fork: (entryId, options) => replaced(host.steering.fork(entryId, toJson(options ?? {})), options),
    navigateTree: (entryId, options) =>
      replaced(host.steering.navigateTree(entryId, toJson(options ?? {})), undefined),
    reload: async () => host.steering.reload(),
  });
}
