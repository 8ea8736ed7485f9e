/** The calls that the host makes into the script, and what tools give back. */

import type { AgentToolResult } from "@earendil-works/pi-agent-core";
import { facts, host, type Maybe, optionalJson, parseOptional, type ToolOutput, toJson } from "../host.ts";

export class Call {
  #cancellation?: AbortController;

  /** `id` lasts as long as the call; a context that a script keeps outlives it. */
  constructor(
    public id: Maybe<number> = undefined,
    readonly cwd = facts.cwd,
    /** The id of the child agent that the call is for. */
    readonly agent: Maybe<string> = undefined,
  ) {}

  /** Made at first use, as it costs a wait in the host. */
  get signal(): AbortSignal {
    if (!this.#cancellation) {
      const cancellation = new AbortController();
      if (this.id !== undefined)
        host.calls.cancelled(this.id).then((isCancelled) => isCancelled && cancellation.abort());
      this.#cancellation = cancellation;
    }
    return this.#cancellation.signal;
  }
}

export type ToolResult = AgentToolResult<unknown> & { isError?: boolean };

export function toOutput(result: Maybe<Partial<ToolResult>>): ToolOutput {
  const { content = [], details, isError, structuredContent, usage, terminate } = result ?? {};
  if (!Array.isArray(content))
    throw new TypeError("A tool's `content` must be an array of text and image parts");
  const extra = toJson({ structuredContent, usage, terminate });
  return {
    content: content.map((part) =>
      part.type === "image"
        ? { Image: { data: part.data, mime_type: part.mimeType } }
        : { Text: String(part.text ?? "") },
    ),
    details: optionalJson(details),
    is_error: isError === true,
    extra: extra === "{}" ? undefined : extra,
  };
}

export function fromOutput({
  content,
  details,
  is_error,
  extra,
}: ToolOutput): ToolResult & { isError: boolean } {
  return {
    content: content.map((part) =>
      "Text" in part
        ? { type: "text", text: part.Text }
        : { type: "image", data: part.Image.data, mimeType: part.Image.mime_type },
    ),
    details: parseOptional(details),
    isError: is_error,
    ...parseOptional<object>(extra),
  };
}
