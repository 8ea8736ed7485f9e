/** The inline extensions of a child agent: their tools, their hooks and their listeners. */

import type { ExtensionAPI, InlineExtension, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { describe, report } from "../errors.ts";
import { host, type Maybe } from "../host.ts";
import { pi } from "./api.ts";
import { Call } from "./calls.ts";
import { callOf, createContext } from "./context.ts";
import { childHandlers, type Handler, HOOKS, isHook, type Loose, subscribe } from "./subscriptions.ts";
import { contentText } from "./transcript.ts";

/** The hooks, other than guards, that the host runs for a script's child. */
const RUN_HOOKS =
  `input before_agent_start context context_with_system message_end turn_end agent_before_settle
  before_provider_request before_provider_headers`.split(/\s+/);

/** What the extensions may do to their agent, once it exists. */
export interface Child {
  readonly sessionId: string;
  steer(text: string): Promise<void>;
  followUp(text: string): Promise<void>;
  abort(): Promise<void>;
  getActiveToolNames(): string[];
  setActiveToolsByName(names: string[]): void;
}

export class ChildExtensions {
  readonly tools = new Map<string, ToolDefinition>();
  readonly loaded: Loose[] = [];
  readonly errors: { path: string; error: string }[] = [];
  child: Maybe<Child>;
  readonly #handlers: [string, Handler][] = [];
  readonly #subscriptions = new Map<string, () => void>();

  async load(extensions: InlineExtension[]): Promise<void> {
    for (const [index, extension] of extensions.entries()) {
      const { name, factory } =
        typeof extension === "function" ? { name: index + 1, factory: extension } : extension;
      const path = `<inline:${name}>`;
      try {
        await factory(this.#api());
        this.loaded.push({ path, resolvedPath: path, tools: new Map(), handlers: new Map() });
      } catch (error) {
        this.errors.push({ path, error: describe(error) });
      }
    }
  }

  on(name: string, handler: Handler): void {
    this.#handlers.push([name, handler]);
    if ((name === "tool_call" || name === "tool_result") && !this.#subscriptions.has(name)) {
      const guard: Handler = (event, ctx) =>
        callOf(ctx)?.agent === this.child?.sessionId ? this.#guard(event, ctx) : undefined;
      this.#subscriptions.set(name, subscribe(name, guard));
    } else if (RUN_HOOKS.includes(name) && !this.#subscriptions.has(name)) {
      // This only has the host call the hook, which finds the handlers by their agent.
      this.#subscriptions.set(
        name,
        subscribe(name, () => {}),
      );
    } else if (HOOKS.has(name) && !this.#subscriptions.has(name)) {
      host.environment.log("Warning", `The hook ${name} never fires for a child agent`);
    }
  }

  attach(child: Child): void {
    this.child = child;
    const inChild =
      (handler: Handler): Handler =>
      (event, ctx) => {
        const own = this.#context(callOf(ctx) ?? new Call());
        if (event.type === "before_agent_start") own.getSystemPrompt = () => event.systemPrompt;
        return handler(event, own);
      };
    childHandlers.set(child.sessionId, (name) => this.#handlersOf(name).map(inChild));
  }

  hasHandlers(name: string): boolean {
    return this.#handlersOf(name).length > 0;
  }

  async emit(event: Loose): Promise<void> {
    // The hook of that name has had it already.
    if (RUN_HOOKS.includes(event.type) && isHook(event.type)) return;
    for (const handler of this.#handlersOf(event.type))
      await Promise.try(handler, event, this.#context(new Call())).catch(report);
  }

  close(): void {
    if (this.child) childHandlers.delete(this.child.sessionId);
    for (const unsubscribe of this.#subscriptions.values()) unsubscribe();
  }

  #handlersOf(name: string): Handler[] {
    return this.#handlers.filter(([event]) => event === name).map(([, handler]) => handler);
  }

  async #guard(event: Loose, ctx: unknown): Promise<Loose> {
    const combined: Loose = {};
    for (const handler of this.#handlersOf(event.type)) {
      if (!combined.block)
        Object.assign(combined, await handler(event, this.#context(callOf(ctx) ?? new Call())));
    }
    return combined;
  }

  /** Stopping, in a child's extension, must not reach the user's conversation. */
  #context(call: Call) {
    const abort = () => void this.child?.abort();
    return Object.assign(createContext(call), { mode: "print", hasUI: false, abort, shutdown: abort });
  }

  #api(): ExtensionAPI {
    const send = (content: Parameters<typeof contentText>[0], options?: { deliverAs?: string }) =>
      void this.child?.[options?.deliverAs === "followUp" ? "followUp" : "steer"](contentText(content)).catch(
        report,
      );
    const unused = (name: string) => () =>
      host.environment.log("Debug", `A child agent has no use for pi.${name}`);
    const personal =
      "registerCommand registerShortcut registerFlag appendEntry setSessionName setLabel setModel setThinkingLevel";
    return {
      ...pi,
      ...Object.fromEntries(personal.split(" ").map((name) => [name, unused(name)])),
      on: this.on.bind(this) as ExtensionAPI["on"],
      registerTool: (tool) => void this.tools.set(tool.name, tool as ToolDefinition),
      sendMessage: ({ content }, options) => send(content, options),
      sendUserMessage: send,
      getActiveTools: () => this.child?.getActiveToolNames() ?? [],
      setActiveTools: (names) => this.child?.setActiveToolsByName(names),
    };
  }
}
