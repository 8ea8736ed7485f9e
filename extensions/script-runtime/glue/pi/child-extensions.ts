/** The inline extensions of a child agent: their tools, their guards and their listeners. */

import type { ExtensionAPI, InlineExtension, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { describe, report } from "../errors.ts";
import { host, type Maybe } from "../host.ts";
import { pi } from "./api.ts";
import { Call } from "./calls.ts";
import { callOf, createContext } from "./context.ts";
import { type Handler, HOOKS, type Loose, subscribe } from "./subscriptions.ts";
import { contentText } from "./transcript.ts";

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
    // Of all hooks, the host runs only its guards for a child.
    if ((name === "tool_call" || name === "tool_result") && !this.#subscriptions.has(name)) {
      const guard: Handler = (event, ctx) =>
        callOf(ctx)?.agent === this.child?.sessionId ? this.#guard(event, ctx) : undefined;
      this.#subscriptions.set(name, subscribe(name, guard));
    } else if (HOOKS.has(name) && !this.#subscriptions.has(name)) {
      host.environment.log("Warning", `The hook ${name} never fires for a child agent`);
    }
  }

  hasHandlers(name: string): boolean {
    return this.#handlersOf(name).length > 0;
  }

  async emit(event: Loose): Promise<void> {
    for (const handler of this.#handlersOf(event.type))
      await Promise.try(handler, event, this.#context(new Call())).catch(report);
  }

  close(): void {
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
