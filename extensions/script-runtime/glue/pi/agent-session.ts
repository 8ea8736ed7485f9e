/** `createAgentSession`, as a child agent of the host's. */

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { CreateAgentSessionOptions } from "@earendil-works/pi-coding-agent";
import { guarded, report } from "../errors.ts";
import { facts, type Handle, host, type Maybe, type Pending, toJson } from "../host.ts";
import { mostlyUnavailable, unavailable } from "../unavailable.ts";
import { jobsDone } from "../web/timers.ts";
import { ReplyBuilder } from "./replies.ts";
import type { Loose } from "./subscriptions.ts";
import { tools as ownTools, registerTool } from "./tools.ts";
import { contentText } from "./transcript.ts";

/** Keeps the choices that a child agent can follow; the host does the loading. */
export class DefaultResourceLoader {
  constructor(readonly options: Loose = {}) {}

  async reload(): Promise<void> {}

  getSystemPrompt(): Maybe<string> {
    const { systemPrompt, systemPromptOverride } = this.options;
    return systemPromptOverride ? systemPromptOverride(systemPrompt) : systemPrompt;
  }

  getAppendSystemPrompt(): string[] {
    const given = [this.options.appendSystemPrompt ?? []].flat();
    return this.options.appendSystemPromptOverride?.(given) ?? given;
  }

  getExtensions = () => ({ extensions: [], errors: [] });
  getSkills = () => ({ skills: JSON.parse(host.registry.skills()), diagnostics: [] });
}

/** The host keeps a child's session itself, so these only say whether to resume one. */
const childSession = (resume?: string) =>
  mostlyUnavailable("SessionManager", { resume, getSessionFile: () => resume });

export const SessionManager = Object.assign(unavailable("SessionManager"), {
  inMemory: () => childSession(),
  create: () => childSession(),
  open: childSession,
});

export class AgentSession {
  readonly #handle: Handle;
  readonly #listeners = new Set<(event: Loose) => void>();
  #waiting: Maybe<Pending<unknown>>;
  #runEnded = Promise.withResolvers<void>();

  constructor(handle: Handle) {
    this.#handle = handle;
    this.#relay().catch(report);
  }

  async #relay(): Promise<void> {
    let reply = new ReplyBuilder();
    for (;;) {
      const next = host.agent.nextEvent(this.#handle);
      this.#waiting = next;
      const json = await next;
      if (!json) return this.#runEnded.resolve();
      const event = JSON.parse(json);
      if (event.type === "message_start") reply = new ReplyBuilder(event.message);
      if (event.type === "message_update")
        Object.assign(event, {
          assistantMessageEvent: reply.add(event.assistantMessageEvent),
          message: reply.message,
        });
      for (const listener of [...this.#listeners]) guarded(() => listener(event));
      if (event.type === "agent_settled") this.#runEnded.resolve();
    }
  }

  get #state(): Loose {
    return JSON.parse(host.agent.state(this.#handle));
  }

  get sessionId(): string {
    return this.#state.id;
  }

  get sessionFile(): Maybe<string> {
    return this.#state.sessionFile;
  }

  get model(): unknown {
    return this.#state.model;
  }

  get isStreaming(): boolean {
    return !this.#state.isIdle;
  }

  get messages(): AgentMessage[] {
    return JSON.parse(host.agent.messages(this.#handle));
  }

  get state() {
    return { messages: this.messages, model: this.model, isStreaming: this.isStreaming };
  }

  get agent() {
    return { state: this.state, abort: () => this.abort(), waitForIdle: () => this.waitForIdle() };
  }

  subscribe(listener: (event: Loose) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async prompt(text: string): Promise<void> {
    this.#runEnded = Promise.withResolvers();
    await host.agent.prompt(this.#handle, text);
    // Listeners have the run's last event before its prompt resolves.
    await this.#runEnded.promise;
    await jobsDone();
  }

  async waitForIdle(): Promise<void> {
    if (this.isStreaming) await this.#runEnded.promise;
  }

  async steer(text: string): Promise<void> {
    host.agent.send(this.#handle, text, "Steer");
  }

  async followUp(text: string): Promise<void> {
    host.agent.send(this.#handle, text, "FollowUp");
  }

  async abort(): Promise<void> {
    host.agent.abort(this.#handle);
  }

  /** The host's guards and tools cover the child from its start. */
  async bindExtensions(): Promise<void> {}

  getLastAssistantText(): Maybe<string> {
    const last = this.messages.findLast((message) => message.role === "assistant");
    return last && contentText(last.content);
  }

  dispose(): void {
    this.#waiting?.cancel();
    this.#runEnded.resolve();
    host.resources.release(this.#handle);
  }
}

// Scripts wrap these, which works only if they exist.
for (const name of ["compact", "reload", "setModel", "navigateTree"]) {
  Object.defineProperty(AgentSession.prototype, name, {
    value: unavailable(`AgentSession.${name}`),
    writable: true,
    configurable: true,
  });
}

export async function createAgentSession(options: CreateAgentSessionOptions = {}) {
  const {
    cwd = facts.cwd,
    model,
    thinkingLevel,
    noTools,
    excludeTools,
    customTools = [],
    resourceLoader,
    sessionManager,
  } = options;
  for (const tool of customTools)
    if (!ownTools.has(tool.name)) registerTool({ ...tool, defaultActive: false });
  const nameOf = (tool: string | { name: string }) => (typeof tool === "string" ? tool : tool.name);
  const inherited = noTools ? [] : customTools.length > 0 ? host.registry.activeTools() : undefined;
  const loading: Loose = resourceLoader instanceof DefaultResourceLoader ? resourceLoader.options : {};
  const child = {
    ...{ cwd, thinkingLevel, excludeTools, events: true },
    model: model && `${model.provider}/${model.id}`,
    tools: (options.tools ?? (inherited && [...inherited, ...customTools]))?.map(nameOf),
    systemPrompt: resourceLoader?.getSystemPrompt(),
    appendSystemPrompt: resourceLoader?.getAppendSystemPrompt().join("\n\n") || undefined,
    inheritProjectContext: !loading.noContextFiles,
    inheritSkills: !loading.noSkills,
    resume: sessionManager && Reflect.get(sessionManager, "resume"),
  };
  const session = new AgentSession(await host.agents.spawn(undefined, toJson(child)));
  return { session, extensionsResult: { extensions: [], errors: [] } };
}
