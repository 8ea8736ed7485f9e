/** The clients of `http` and `https`, over `fetch`. */

import { EventEmitter } from "events";
import { report } from "../errors.ts";
import { fetch, Headers } from "../web/fetch.ts";
import { concat } from "../web/text.ts";
import { clearTimeout, setTimeout } from "../web/timers.ts";
import { toBuffer } from "./buffer.ts";
import { stream } from "./stream.ts";

interface Options {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  path?: string;
  method?: string;
  headers?: Record<string, string>;
  timeout?: number;
  signal?: AbortSignal;
  socketPath?: string;
}

/** The host pools connections and applies the user's proxy, so an agent has nothing to do. */
export class Agent extends EventEmitter {
  async close(): Promise<void> {}
  async destroy(): Promise<void> {}
}

class ClientRequest extends stream.Writable {
  readonly #pieces: Uint8Array[] = [];
  readonly #headers: Headers;
  readonly #cancel = new AbortController();
  #timer: unknown;

  constructor(
    readonly url: string,
    readonly method: string,
    options: Options,
  ) {
    super({ autoDestroy: false, signal: options.signal });
    this.#headers = new Headers(
      Object.entries(options.headers ?? {}).map(([name, value]) => [name, String(value)]),
    );
    if (options.timeout) this.setTimeout(options.timeout);
  }

  setHeader(name: string, value: unknown): this {
    this.#headers.set(name, String(value));
    return this;
  }

  setTimeout(milliseconds: number, listener?: () => void): this {
    if (listener) this.once("timeout", listener);
    clearTimeout(this.#timer);
    if (milliseconds > 0) this.#timer = setTimeout(() => this.emit("timeout"), milliseconds);
    return this;
  }

  abort(): void {
    this.destroy();
  }

  override _write(piece: Buffer, _: string, done: () => void): void {
    this.#pieces.push(toBuffer(piece));
    done();
  }

  override _final(done: () => void): void {
    this.#send().catch(report);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.#timer);
    this.#cancel.abort(error ?? undefined);
    done(error);
  }

  async #send(): Promise<void> {
    const body = this.#pieces.length > 0 ? concat(this.#pieces) : null;
    const options = {
      method: this.method,
      headers: this.#headers,
      body,
      redirect: "manual",
      signal: this.#cancel.signal,
    };
    const response = await fetch(this.url, options).catch((error) => void this.destroy(error.cause ?? error));
    clearTimeout(this.#timer);
    if (!response) return;
    const message = Object.assign(stream.Readable.from(response.body ?? [], { objectMode: false }), {
      statusCode: response.status,
      statusMessage: response.statusText,
      headers: Object.fromEntries(response.headers),
    });
    // The request has told of its own cancelling already.
    message.on("error", () => {}).on("close", () => this.destroy());
    this.emit("response", message);
  }
}

export function client(defaultProtocol: string) {
  function request(...parameters: unknown[]): ClientRequest {
    const target =
      typeof parameters[0] === "string" || parameters[0] instanceof URL
        ? new URL(parameters.shift() as string)
        : undefined;
    const options: Options = typeof parameters[0] === "object" ? (parameters[0] as Options) : {};
    if (options.socketPath) throw new Error("Unix sockets are not available in pi's sandbox");
    const port = options.port ?? target?.port;
    const host = options.hostname ?? options.host ?? target?.hostname ?? "localhost";
    const path = options.path ?? (target ? target.pathname + target.search : "/");
    const url = `${options.protocol ?? target?.protocol ?? defaultProtocol}//${host}${port ? `:${port}` : ""}${path}`;
    const made = new ClientRequest(url, options.method ?? "GET", options);
    const listener = parameters.at(-1);
    return typeof listener === "function" ? made.once("response", listener as () => void) : made;
  }
  return {
    request,
    get: (...parameters: unknown[]) => request(...parameters).end(),
    Agent,
    globalAgent: new Agent(),
  };
}
