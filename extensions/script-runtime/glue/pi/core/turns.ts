/** The turns of a script's own agent: a request, its tool calls, and whatever has been queued. */

import type {
  AgentContext,
  AgentEvent,
  AgentEventSink,
  AgentLoopConfig,
  AgentLoopTurnUpdate,
  AgentMessage,
  AgentTurnContext,
  StreamFn,
} from "@earendil-works/pi-agent-core";
import type { AssistantMessage, ToolResultMessage } from "@earendil-works/pi-ai";
import type { Maybe } from "../../host.ts";
import { stream } from "../models.ts";
import { EventStream } from "../replies.ts";
import type { Loose } from "../subscriptions.ts";
import { getCurrentTools, getToolStateChanges, normalizeContext } from "../transcript.ts";
import { runToolCalls } from "./tool-calls.ts";

let defaultStreamFn: Maybe<StreamFn>;

export function setDefaultStreamFn(streamFn: Maybe<StreamFn>): void {
  defaultStreamFn = streamFn;
}

class Run {
  readonly #added: AgentMessage[] = [];

  constructor(
    private context: AgentContext,
    private config: AgentLoopConfig,
    private readonly emit: AgentEventSink,
    private readonly signal: Maybe<AbortSignal>,
    private readonly streamFn = defaultStreamFn ?? (stream as unknown as StreamFn),
  ) {}

  async toEnd(prompts: AgentMessage[]): Promise<AgentMessage[]> {
    await this.emit({ type: "agent_start" });
    let input: Maybe<AgentMessage[]> = [...prompts, ...(await this.#steering())];
    while (input) input = await this.#turn(input);
    await this.emit({ type: "agent_end", messages: this.#added });
    return this.#added;
  }

  /** Returns what the next turn starts with, if there is to be one. */
  async #turn(input: AgentMessage[]): Promise<Maybe<AgentMessage[]>> {
    await this.emit({ type: "turn_start" });
    for (const message of [...this.#toolChanges(input), ...input]) await this.#add(message);
    const message = await this.#ask();
    const hasFailed = message.stopReason === "error" || message.stopReason === "aborted";
    const { toolResults, wantsReply } = hasFailed
      ? { toolResults: [], wantsReply: false }
      : await this.#callTools(message);
    const turn: AgentTurnContext = { message, toolResults, context: this.context, newMessages: this.#added };
    const decision = await this.config.finishTurn?.(turn, this.signal);
    await this.emit({ type: "turn_end", message, toolResults });
    if (hasFailed || decision?.action === "end") return undefined;

    let queued = await this.#steering();
    if (!wantsReply && queued.length === 0) queued = (await this.config.getFollowUpMessages?.()) ?? [];
    if (!wantsReply && queued.length === 0 && decision?.action !== "continue") return undefined;
    const update = await this.config.prepareNextTurn?.(turn);
    this.#apply(update);
    return [...(update?.messages ?? []), ...queued];
  }

  async #steering(): Promise<AgentMessage[]> {
    return (await this.config.getSteeringMessages?.()) ?? [];
  }

  #apply({
    context = this.context,
    model = this.config.model,
    thinkingLevel,
  }: AgentLoopTurnUpdate = {}): void {
    const reasoning = thinkingLevel === "off" ? undefined : (thinkingLevel ?? this.config.reasoning);
    this.context = context;
    this.config = { ...this.config, model, reasoning };
  }

  /** The model learns of its tools from the transcript. */
  #toolChanges(input: AgentMessage[]): AgentMessage[] {
    const declared = getCurrentTools([...this.context.messages, ...input]);
    const changes = getToolStateChanges(declared, this.context.tools ?? []);
    const differs = changes.toolsAdded.length + changes.toolsRemoved.length > 0;
    return differs ? [{ role: "system", content: "", ...changes, timestamp: Date.now() }] : [];
  }

  async #add(message: AgentMessage, hasStarted = false): Promise<void> {
    if (!hasStarted) await this.emit({ type: "message_start", message });
    this.context.messages.push(message);
    this.#added.push(message);
    await this.emit({ type: "message_end", message });
  }

  async #ask(): Promise<AssistantMessage> {
    const { signal } = this;
    const request = {
      context: this.context,
      model: this.config.model,
      thinkingLevel: this.config.reasoning ?? "off",
    } as const;
    this.#apply((await this.config.prepareRequest?.(request, signal)) ?? undefined);

    const { model, transformContext, convertToLlm, getApiKey, ...options } = this.config;
    const chosen = (await transformContext?.(this.context.messages, signal)) ?? this.context.messages;
    // Scripts written for an older pi put the prompt beside the messages.
    const { systemPrompt } = this.context as Loose;
    const context = normalizeContext({ systemPrompt, messages: await convertToLlm(chosen) });
    const apiKey = (await getApiKey?.(model.provider)) || options.apiKey;
    const events = await this.streamFn(model, context as never, { ...options, apiKey, signal });

    let hasStarted = false;
    for await (const event of events) {
      if (event.type === "done" || event.type === "error") break;
      const message = { ...event.partial };
      if (!hasStarted) await this.emit({ type: "message_start", message });
      hasStarted = true;
      if (event.type !== "start")
        await this.emit({ type: "message_update", message, assistantMessageEvent: event });
    }
    const message = await events.result();
    await this.#add(message, hasStarted);
    return message;
  }

  async #callTools(assistantMessage: AssistantMessage) {
    const { context, config, signal } = this;
    const options = { ...config, tools: context.tools ?? [], assistantMessage, context, signal };
    const outcomes = runToolCalls(options, config.toolExecution === "sequential", this.emit);
    const toolResults: ToolResultMessage[] = [];
    let wantsReply = false;
    for await (const { toolCall, result, isError } of outcomes) {
      const { content = [], details, usage, terminate } = result;
      const about = { role: "toolResult", toolCallId: toolCall.id, toolName: toolCall.name } as const;
      const message = { ...about, content, details, usage, isError, timestamp: Date.now() };
      toolResults.push(message);
      wantsReply ||= !terminate;
      await this.#add(message);
    }
    return { toolResults, wantsReply };
  }
}

type Means = [signal?: AbortSignal, streamFn?: StreamFn];

export function runAgentLoop(
  prompts: AgentMessage[],
  context: AgentContext,
  config: AgentLoopConfig,
  emit: AgentEventSink,
  ...[signal, streamFn]: Means
): Promise<AgentMessage[]> {
  const copy = { ...context, messages: [...context.messages] };
  return new Run(copy, config, emit, signal, streamFn).toEnd(prompts);
}

function continuable(context: AgentContext): AgentContext {
  const role = context.messages.findLast(({ role }) => role !== "system")?.role;
  if (!role || role === "assistant")
    throw new Error("To continue, the last message must be one that the model can answer");
  return context;
}

export async function runAgentLoopContinue(
  context: AgentContext,
  config: AgentLoopConfig,
  emit: AgentEventSink,
  ...[signal, streamFn]: Means
): Promise<AgentMessage[]> {
  return new Run(continuable(context), config, emit, signal, streamFn).toEnd([]);
}

function asStream(run: (emit: AgentEventSink) => Promise<AgentMessage[]>) {
  const events = new EventStream<AgentEvent, AgentMessage[]>(
    ({ type }) => type === "agent_end",
    (event: Loose) => event.messages,
  );
  void run((event) => events.push(event)).finally(() => events.end([]));
  return events;
}

export function agentLoop(
  prompts: AgentMessage[],
  context: AgentContext,
  config: AgentLoopConfig,
  ...means: Means
) {
  return asStream((emit) => runAgentLoop(prompts, context, config, emit, ...means));
}

export function agentLoopContinue(context: AgentContext, config: AgentLoopConfig, ...means: Means) {
  continuable(context);
  return asStream((emit) => runAgentLoopContinue(context, config, emit, ...means));
}
