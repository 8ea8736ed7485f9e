/** `Agent`, which keeps a transcript and two queues from one run to the next. */

import type {
  AgentEvent,
  AgentLoopConfig,
  AgentMessage,
  AgentOptions,
  AgentState,
  QueueMode,
  StreamFn,
} from "@earendil-works/pi-agent-core";
import type { ImageContent, Message } from "@earendil-works/pi-ai";
import { messageOf } from "../../errors.ts";
import type { Maybe } from "../../host.ts";
import { ReplyBuilder } from "../replies.ts";
import {
  getCurrentSystemMessage,
  getCurrentSystemPrompt,
  normalizeContext,
  toToolDeclaration,
} from "../transcript.ts";
import { runAgentLoop } from "./turns.ts";

type Listener = (event: AgentEvent, signal: AbortSignal) => unknown;
type State = { -readonly [Key in keyof AgentState]: AgentState[Key] } & { pendingToolCalls: Set<string> };

const MODEL_ROLES = ["system", "user", "assistant", "toolResult"];

function initial({
  systemPrompt,
  tools = [],
  messages = [],
  model,
  thinkingLevel = "off",
}: AgentOptions["initialState"] = {}): State {
  const opening = normalizeContext({ systemPrompt, tools: tools.map(toToolDeclaration), messages: [] });
  return {
    model: model as State["model"],
    thinkingLevel,
    tools: [...tools],
    messages: [...(messages[0]?.role === "system" ? [] : opening.messages), ...messages],
    get systemPrompt() {
      return getCurrentSystemPrompt(this.messages);
    },
    isStreaming: false,
    pendingToolCalls: new Set(),
  };
}

const dueFrom = (queue: AgentMessage[], mode: QueueMode) => (mode === "all" ? queue.length : 1);

export class Agent {
  readonly state: State;
  streamFunction: Maybe<StreamFn>;
  steeringMode: QueueMode = "one-at-a-time";
  followUpMode: QueueMode = "one-at-a-time";
  convertToLlm: AgentLoopConfig["convertToLlm"] = (messages) =>
    messages.filter(({ role }) => MODEL_ROLES.includes(role)) as Message[];
  declare prepareNextTurn: AgentOptions["prepareNextTurn"];
  declare prepareNextTurnWithContext: AgentOptions["prepareNextTurnWithContext"];

  readonly #listeners = new Set<Listener>();
  readonly #steering: AgentMessage[] = [];
  readonly #followUps: AgentMessage[] = [];
  #run: Maybe<{ cancellation: AbortController; ended: Promise<void> }>;

  /** The other options become members, which a script may change between runs. */
  constructor({ initialState, streamFn, ...others }: Partial<AgentOptions> = {}) {
    this.state = initial(initialState);
    this.streamFunction = streamFn;
    Object.assign(
      this,
      Object.fromEntries(Object.entries(others).filter(([, value]) => value !== undefined)),
    );
  }

  get signal(): Maybe<AbortSignal> {
    return this.#run?.cancellation.signal;
  }

  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  steer(message: AgentMessage): void {
    this.#steering.push(message);
  }

  followUp(message: AgentMessage): void {
    this.#followUps.push(message);
  }

  clearSteeringQueue(): void {
    this.#steering.length = 0;
  }

  clearFollowUpQueue(): void {
    this.#followUps.length = 0;
  }

  clearAllQueues(): void {
    this.clearSteeringQueue();
    this.clearFollowUpQueue();
  }

  hasQueuedMessages(): boolean {
    return this.peekQueuedMessages().length > 0;
  }

  peekQueuedMessages(): AgentMessage[] {
    const [queue, mode] =
      this.#steering.length > 0 ? [this.#steering, this.steeringMode] : [this.#followUps, this.followUpMode];
    return queue.slice(0, dueFrom(queue, mode));
  }

  abort(): void {
    this.#run?.cancellation.abort();
  }

  async waitForIdle(): Promise<void> {
    await this.#run?.ended;
  }

  /** Forgets the conversation, but not the prompt and the tools. */
  reset(): void {
    this.#mustBeIdle();
    const system = getCurrentSystemMessage(this.state.messages);
    Object.assign(this.state, { messages: system ? [system] : [], errorMessage: undefined });
    this.clearAllQueues();
  }

  async prompt(input: string | AgentMessage | AgentMessage[], images: ImageContent[] = []): Promise<void> {
    this.#mustBeIdle();
    if (typeof input !== "string") return this.#start([input].flat());
    return this.#start([
      { role: "user", content: [{ type: "text", text: input }, ...images], timestamp: Date.now() },
    ]);
  }

  async continue(): Promise<void> {
    this.#mustBeIdle();
    const role = this.state.messages.findLast(({ role }) => role !== "system")?.role;
    const awaitsReply = role && (role !== "assistant" || this.#steering.length > 0);
    const prompts = role && !awaitsReply ? this.#takeFollowUps() : [];
    if (!awaitsReply && prompts.length === 0) throw new Error("There is no message for the model to answer");
    return this.#start(prompts);
  }

  #mustBeIdle(): void {
    if (this.#run)
      throw new Error("The agent is running: queue a message with steer or followUp, or wait for it");
  }

  #takeFollowUps(): AgentMessage[] {
    return this.#followUps.splice(0, dueFrom(this.#followUps, this.followUpMode));
  }

  #config(): AgentLoopConfig {
    const { state, prepareNextTurn, prepareNextTurnWithContext: prepareWithContext, ...options } = this;
    return {
      ...options,
      model: state.model,
      reasoning: state.thinkingLevel === "off" ? undefined : state.thinkingLevel,
      prepareNextTurn: (turn) =>
        prepareWithContext ? prepareWithContext(turn, this.signal) : prepareNextTurn?.(this.signal),
      getSteeringMessages: async () => this.#steering.splice(0, dueFrom(this.#steering, this.steeringMode)),
      getFollowUpMessages: async () => this.#takeFollowUps(),
    };
  }

  async #start(prompts: AgentMessage[]): Promise<void> {
    const [cancellation, { promise: ended, resolve }] = [
      new AbortController(),
      Promise.withResolvers<void>(),
    ];
    const { signal } = cancellation;
    const emit = async (event: AgentEvent) => {
      this.#note(event);
      for (const listener of [...this.#listeners]) await listener(event, signal);
    };
    this.#run = { cancellation, ended };
    Object.assign(this.state, { isStreaming: true, errorMessage: undefined });
    try {
      const context = { messages: this.state.messages, tools: [...this.state.tools] };
      await runAgentLoop(prompts, context, this.#config(), emit, signal, this.streamFunction);
    } catch (error) {
      for (const event of this.#ending(error, signal)) await emit(event);
    } finally {
      Object.assign(this.state, {
        isStreaming: false,
        streamingMessage: undefined,
        pendingToolCalls: new Set(),
      });
      this.#run = undefined;
      resolve();
    }
  }

  /** A callback that throws ends the run with a failed reply. */
  #ending(error: unknown, { aborted }: AbortSignal): AgentEvent[] {
    const { api, provider, id: model } = this.state.model ?? {};
    const stopReason = aborted ? "aborted" : "error";
    const { message } = new ReplyBuilder({
      api,
      provider,
      model,
      stopReason,
      errorMessage: messageOf(error),
    });
    return [
      { type: "message_start", message },
      { type: "message_end", message },
      { type: "turn_end", message, toolResults: [] },
      { type: "agent_end", messages: [message] },
    ];
  }

  #note(event: AgentEvent): void {
    const { state } = this;
    if (event.type === "message_start" || event.type === "message_update")
      state.streamingMessage = event.message;
    if (event.type === "tool_execution_start") state.pendingToolCalls.add(event.toolCallId);
    if (event.type === "tool_execution_end") state.pendingToolCalls.delete(event.toolCallId);
    if (event.type !== "message_end") return;
    state.streamingMessage = undefined;
    state.messages.push(event.message);
    if (event.message.role === "assistant") state.errorMessage = event.message.errorMessage;
  }
}
