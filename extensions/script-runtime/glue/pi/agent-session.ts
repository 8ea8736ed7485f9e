/** `createAgentSession`, as a child agent of the host's. */

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { CreateAgentSessionOptions } from "@earendil-works/pi-coding-agent";
import { guarded, report } from "../errors.ts";
import { facts, type Handle, host, type Maybe, type Pending, toJson } from "../host.ts";
import { mostlyUnavailable, unavailable } from "../unavailable.ts";
import { jobsDone } from "../web/timers.ts";
import type { ChildExtensions } from "./child-extensions.ts";
import { DefaultResourceLoader } from "./child-setup.ts";
import { ReplyBuilder } from "./replies.ts";
import type { Loose } from "./subscriptions.ts";
import { childTools, registerTool } from "./tools.ts";
import { contentText } from "./transcript.ts";

const allTools = (): { name: string }[] => JSON.parse(host.registry.allTools());

export class AgentSession {
  readonly #handle: Handle;
  readonly #listeners = new Set<(event: Loose) => void>();
  #waiting: Maybe<Pending<unknown>>;
  #runEnded = Promise.withResolvers<void>();

  #activeTools: string[];
  #isGuarded = false;
  /** Set once it is disposed of, as scripts read its results afterwards. */
  #last: Maybe<{ state: Loose; messages: AgentMessage[] }>;
  readonly sessionId: string;
  sessionName: Maybe<string>;
  readonly agent;

  constructor(
    handle: Handle,
    readonly extensionRunner: ChildExtensions,
    private readonly tools: string[],
    readonly thinkingLevel: Maybe<string>,
  ) {
    this.#handle = handle;
    this.#activeTools = tools;
    this.sessionId = this.#state.id;
    const session = this;
    this.agent = {
      get state() {
        return session.state;
      },
      abort: () => this.abort(),
      waitForIdle: () => this.waitForIdle(),
      beforeToolCall: undefined as Maybe<(context: Loose) => unknown>,
    };
    extensionRunner.attach(this);
    childTools.set(this.sessionId, extensionRunner.tools);
    this.#relay().catch(report);
  }

  async #relay(): Promise<void> {
    let reply = new ReplyBuilder();
    while (!this.#last) {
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
      await this.extensionRunner.emit(event);
      if (event.type === "agent_settled") this.#runEnded.resolve();
    }
  }

  get #state(): Loose {
    return this.#last?.state ?? JSON.parse(host.agent.state(this.#handle));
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
    return this.#last?.messages ?? JSON.parse(host.agent.messages(this.#handle));
  }

  get state() {
    return { messages: this.messages, model: this.model, isStreaming: this.isStreaming };
  }

  get sessionManager() {
    return mostlyUnavailable("session.sessionManager", {
      getSessionId: () => this.sessionId,
      getSessionFile: () => this.sessionFile,
    });
  }

  getSessionStats(): Loose {
    const { tokens, cost, sessionFile } = this.#state;
    return { sessionId: this.sessionId, sessionFile, tokens, cost };
  }

  setSessionName(name: string): void {
    this.sessionName = name;
  }

  getAllTools(): { name: string }[] {
    return allTools().filter(({ name }) => this.tools.includes(name));
  }

  getActiveToolNames(): string[] {
    return [...this.#activeTools];
  }

  /** The model is still offered the others, and its calls of them are refused. */
  setActiveToolsByName(names: string[]): void {
    this.#activeTools = this.tools.filter((name) => names.includes(name));
    this.#guardIfNeeded();
  }

  #guardIfNeeded(): void {
    if (this.#isGuarded || (!this.agent.beforeToolCall && this.#activeTools.length === this.tools.length))
      return;
    this.extensionRunner.on("tool_call", ({ toolCallId: id, toolName: name, input }) =>
      this.#activeTools.includes(name)
        ? this.agent.beforeToolCall?.({
            toolCall: { type: "toolCall", id, name, arguments: input },
            args: input,
          })
        : { block: true, reason: `This agent may not use ${name}` },
    );
    this.#isGuarded = true;
  }

  subscribe(listener: (event: Loose) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async prompt(text: string): Promise<void> {
    this.#guardIfNeeded();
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
    if (!this.#last) host.agent.abort(this.#handle);
  }

  async bindExtensions(): Promise<void> {
    await this.extensionRunner.emit({ type: "session_start", reason: "startup" });
  }

  getLastAssistantText(): Maybe<string> {
    const last = this.messages.findLast((message) => message.role === "assistant");
    return last && contentText(last.content);
  }

  dispose(): void {
    if (this.#last) return;
    this.#last = { state: this.#state, messages: this.messages };
    this.#waiting?.cancel();
    this.extensionRunner.close();
    childTools.delete(this.sessionId);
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
    excludeTools = [],
    resourceLoader,
    sessionManager,
  } = options;
  const loader =
    resourceLoader instanceof DefaultResourceLoader ? resourceLoader : new DefaultResourceLoader();
  const { extensions } = loader;
  for (const tool of options.customTools ?? []) extensions.tools.set(tool.name, tool);
  // A child can call only what the host knows. The user's own agent isn't offered these.
  const known = new Set(allTools().map(({ name }) => name));
  for (const tool of extensions.tools.values())
    if (!known.has(tool.name)) registerTool({ ...tool, defaultActive: false });

  const usual = [
    ...(noTools ? [] : host.registry.activeTools()),
    ...(noTools === "all" ? [] : extensions.tools.keys()),
  ];
  // Older scripts list the tools themselves.
  const wanted = (options.tools ?? usual).map((tool: string | { name: string }) =>
    typeof tool === "string" ? tool : tool.name,
  );
  const tools = [...new Set(wanted)].filter(
    (name) => (known.has(name) || extensions.tools.has(name)) && !excludeTools.includes(name),
  );
  const child = {
    ...{ cwd, thinkingLevel, tools, events: true },
    model: model && `${model.provider}/${model.id}`,
    systemPrompt: resourceLoader?.getSystemPrompt(),
    appendSystemPrompt: resourceLoader?.getAppendSystemPrompt().join("\n\n") || undefined,
    inheritProjectContext: !loader.options.noContextFiles,
    inheritSkills: !loader.options.noSkills,
    resume: sessionManager && Reflect.get(sessionManager, "resume"),
  };
  const session = new AgentSession(
    await host.agents.spawn(undefined, toJson(child)),
    extensions,
    tools,
    thinkingLevel,
  );
  return { session, extensionsResult: loader.getExtensions() };
}
