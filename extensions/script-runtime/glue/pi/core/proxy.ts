/** `streamProxy`, which asks a model through a server of the script's own. */

import type { ProxyStreamOptions } from "@earendil-works/pi-agent-core";
import { messageOf } from "../../errors.ts";
import type { AnyModel } from "../models.ts";
import { AssistantMessageEventStream, parseStreamingJson, ReplyBuilder } from "../replies.ts";
import type { Loose } from "../subscriptions.ts";

/** The options that the server is sent. A key or a callback is never among them. */
const SENT =
  `temperature samplingParams maxTokens reasoning cacheRetention sessionId disableContinuation headers
  metadata transport thinkingBudgets maxRetryDelayMs`.split(/\s+/);

async function* eventsOf(
  model: AnyModel,
  context: unknown,
  given: ProxyStreamOptions,
): AsyncGenerator<Loose> {
  const options = Object.fromEntries(SENT.map((name) => [name, Reflect.get(given, name)]));
  const response = await fetch(`${given.proxyUrl}/api/stream`, {
    method: "POST",
    headers: { authorization: `Bearer ${given.authToken}`, "content-type": "application/json" },
    body: JSON.stringify({ model, context, options }),
    signal: given.signal,
  });
  if (!response.ok) throw new Error(`The proxy answered ${response.status}: ${await response.text()}`);
  const decoder = new TextDecoder();
  const parsed = (lines: string[]) =>
    lines.filter((line) => /^data: \s*\S/.test(line)).map((line) => JSON.parse(line.slice("data: ".length)));
  let unfinished = "";
  for await (const piece of response.body ?? []) {
    const lines = (unfinished + decoder.decode(piece, { stream: true })).split("\n");
    unfinished = lines.pop() ?? "";
    yield* parsed(lines);
  }
  yield* parsed([unfinished]);
}

export function streamProxy(model: AnyModel, context: unknown, options: ProxyStreamOptions) {
  const events = new AssistantMessageEventStream();
  const reply = new ReplyBuilder({ api: model.api, provider: model.provider, model: model.id });
  const end = ({ type, reason, ...outcome }: Loose) => {
    const message = Object.assign(reply.message, outcome, { stopReason: reason });
    events.push(type === "done" ? { type, reason, message } : { type: "error", reason, error: message });
  };
  const relay = async () => {
    const argumentTexts: string[] = [];
    for await (const event of eventsOf(model, context, options)) {
      if (event.type === "done" || event.type === "error") return end(event);
      const added = reply.add(event);
      const { contentIndex: index, contentSignature } = event;
      const block: Loose = reply.message.content[index];
      if (event.type === "toolcall_delta") {
        argumentTexts[index] = (argumentTexts[index] ?? "") + event.delta;
        block.arguments = parseStreamingJson(argumentTexts[index]);
      } else if (event.type === "text_end" || event.type === "thinking_end") {
        block[`${block.type}Signature`] = contentSignature;
        Object.assign(added, { content: block[block.type] });
      }
      events.push(added);
    }
    throw new Error("The proxy ended the reply early");
  };
  relay().catch((error) =>
    end({
      type: "error",
      reason: options.signal?.aborted ? "aborted" : "error",
      errorMessage: messageOf(error),
    }),
  );
  return events;
}
