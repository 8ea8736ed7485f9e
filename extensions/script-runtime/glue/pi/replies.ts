/** A model's reply as it streams. */

import type { AssistantMessage, AssistantMessageEvent } from "@earendil-works/pi-ai";
import { parse } from "partial-json";
import type { Loose } from "./subscriptions.ts";

export class EventStream<Event, Result = Event> implements AsyncIterable<Event> {
  #queued: Event[] = [];
  #wake = () => {};
  readonly #outcome = Promise.withResolvers<Result>();
  protected done = false;

  constructor(
    private readonly isLast: (event: Event) => boolean,
    private readonly resultOf: (event: Event) => Result,
  ) {}

  push(event: Event): void {
    if (this.done) return;
    this.#queued.push(event);
    if (this.isLast(event)) this.end(this.resultOf(event));
    this.#wake();
  }

  end(result?: Result): void {
    this.done = true;
    if (result !== undefined) this.#outcome.resolve(result);
    this.#wake();
  }

  result(): Promise<Result> {
    return this.#outcome.promise;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Event> {
    while (this.#queued.length > 0 || !this.done) {
      if (this.#queued.length === 0) {
        await new Promise<void>((wake) => {
          this.#wake = wake;
        });
      }
      yield* this.#queued.splice(0);
    }
  }
}

export class AssistantMessageEventStream extends EventStream<AssistantMessageEvent, AssistantMessage> {
  constructor() {
    super(
      ({ type }) => type === "done" || type === "error",
      (event: Loose) => event.message ?? event.error,
    );
  }
}

export const createAssistantMessageEventStream = (): AssistantMessageEventStream =>
  new AssistantMessageEventStream();

/** As much of a JSON object as has arrived. */
export function parseStreamingJson(text = ""): Loose {
  try {
    return parse(text) ?? {};
  } catch {
    return {};
  }
}

export function parseToolCallArguments(text = ""): { arguments: Loose; argumentsError?: string } {
  try {
    return { arguments: JSON.parse(text.trim() || "{}") };
  } catch (error) {
    return { arguments: parseStreamingJson(text), argumentsError: (error as Error).message };
  }
}

export class ToolCallArgumentsStream {
  text = "";

  append(delta: string): Loose {
    this.text += delta;
    return parseStreamingJson(this.text);
  }

  replace(text: string) {
    const delta = text.startsWith(this.text) ? text.slice(this.text.length) : undefined;
    this.text = text;
    return { delta, arguments: parseStreamingJson(text) };
  }

  finish() {
    return parseToolCallArguments(this.text);
  }
}

/** Adds up the host's deltas, to give each event the `partial` message that pi's have. */
export class ReplyBuilder {
  readonly message: AssistantMessage;

  constructor(start: Partial<AssistantMessage> = {}) {
    const nothing = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const usage = { ...nothing, totalTokens: 0, cost: { ...nothing, total: 0 } };
    this.message = {
      role: "assistant",
      usage,
      stopReason: "stop",
      timestamp: Date.now(),
      ...start,
      content: [],
    } as AssistantMessage;
  }

  add(event: Loose): AssistantMessageEvent {
    const content: Loose[] = this.message.content;
    const { contentIndex: index, delta = "" } = event;
    const [kind, stage] = String(event.type).split("_");
    if (kind === "text" || kind === "thinking") {
      content[index] ??= { type: kind, [kind]: "" };
      content[index][kind] += stage === "delta" ? delta : "";
    } else if (kind === "toolcall") {
      content[index] = event.toolCall ??
        content[index] ?? { type: "toolCall", id: event.id, name: event.toolName, arguments: {} };
    }
    return (
      kind === "done" || kind === "error" ? event : { ...event, partial: this.message }
    ) as AssistantMessageEvent;
  }
}
