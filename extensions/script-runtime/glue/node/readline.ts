/** `readline`, for reading a stream by lines. There is no terminal to ask questions on. */

import { EventEmitter } from "events";
import { part } from "../parts.ts";
import { TextDecoder } from "../web/text.ts";

export class Interface extends EventEmitter {
  #isClosed = false;

  constructor(readonly input: NodeJS.ReadableStream) {
    super();
    const decoder = new TextDecoder();
    let rest = "";
    input.on("data", (piece: string | Uint8Array) => {
      const lines = (typeof piece === "string" ? piece : decoder.decode(piece, { stream: true })).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) this.#pass(line);
    });
    input.on("error", (error) => this.emit("error", error));
    input.on("end", () => {
      if (rest) this.#pass(rest);
      this.close();
    });
  }

  #pass(line: string): void {
    if (!this.#isClosed) this.emit("line", line.endsWith("\r") ? line.slice(0, -1) : line);
  }

  pause(): void {
    this.input.pause();
  }

  resume(): void {
    this.input.resume();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.emit("close");
  }

  [Symbol.asyncIterator](): AsyncIterator<string> {
    const { ReadableStream } = part("webStreams");
    return new ReadableStream<string>({
      start: (lines) => {
        this.on("line", (line) => lines.enqueue(line));
        this.on("error", (error) => lines.error(error));
        this.on("close", () => lines.close());
      },
      cancel: () => this.removeAllListeners("close").close(),
    }).values();
  }
}

export function createInterface(source: NodeJS.ReadableStream | { input: NodeJS.ReadableStream }): Interface {
  return new Interface("input" in source ? source.input : source);
}
