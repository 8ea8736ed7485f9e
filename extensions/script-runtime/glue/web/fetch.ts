/** `fetch`, over the host's HTTP. */

import { Headers } from "headers-polyfill";
import { withCode } from "../errors.ts";
import { abortable, type Handle, type HostError, host, KEY_PLACEHOLDER, type Pairs } from "../host.ts";
import { Blob, FormData, multipart } from "./blob.ts";
import { ReadableStream } from "./streams.ts";
import { type Binary, bytesOf, concat, TextDecoder } from "./text.ts";

export { Headers };

type Stream = ReadableStream<Uint8Array>;
type BodySource = string | Binary | Blob | FormData | URLSearchParams | AsyncIterable<Uint8Array> | null;
type HeadersSource = ConstructorParameters<typeof Headers>[0];

interface RequestOptions {
  method?: string;
  headers?: HeadersSource;
  body?: BodySource;
  redirect?: string;
  signal?: AbortSignal | null;
}

const REASONS: Record<number, string> = {
  200: "OK",
  201: "Created",
  202: "Accepted",
  204: "No Content",
  301: "Moved Permanently",
  302: "Found",
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  429: "Too Many Requests",
  500: "Internal Server Error",
  502: "Bad Gateway",
  503: "Service Unavailable",
};

function blobOf(source: Exclude<BodySource, AsyncIterable<Uint8Array> | null>): Blob {
  if (source instanceof Blob) return source;
  if (source instanceof FormData) return multipart(source);
  if (ArrayBuffer.isView(source) || source instanceof ArrayBuffer) return new Blob([source]);
  const type = source instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  return new Blob([String(source)], { type: `${type};charset=UTF-8` });
}

class Body {
  readonly headers: Headers;
  body: Stream | null = null;
  bodyUsed = false;

  constructor(source: BodySource | undefined, headers: HeadersSource) {
    this.headers = new Headers(headers);
    if (source === null || source === undefined) return;
    if (typeof source === "object" && Symbol.asyncIterator in source) {
      this.body = source instanceof ReadableStream ? source : ReadableStream.from(source);
      return;
    }
    const blob = blobOf(source);
    if (blob.type && !this.headers.has("content-type")) this.headers.set("content-type", blob.type);
    this.body = blob.stream();
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    if (this.bodyUsed) throw new TypeError("The body has been read already");
    this.bodyUsed = true;
    return concat((await Array.fromAsync(this.body ?? [])).map(bytesOf));
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.bytes());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }

  protected copyOfBody(): Stream | null {
    const [kept, copy] = this.body?.tee() ?? [null, null];
    this.body = kept;
    return copy;
  }
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: string;
  readonly signal: AbortSignal;

  constructor(input: string | URL | Request, options: RequestOptions = {}) {
    const base = input instanceof Request ? input : undefined;
    super(options.body ?? base?.body, options.headers ?? base?.headers);
    this.url = base?.url ?? new URL(String(input)).href;
    this.method = (options.method ?? base?.method ?? "GET").toUpperCase();
    this.redirect = options.redirect ?? base?.redirect ?? "follow";
    this.signal = options.signal ?? base?.signal ?? new AbortController().signal;
  }

  clone(): Request {
    return new Request(this, { body: this.copyOfBody() });
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly type = "default";
  url = "";
  redirected = false;

  constructor(
    body?: BodySource,
    options: { status?: number; statusText?: string; headers?: HeadersSource } = {},
  ) {
    super(body, options.headers);
    this.status = options.status ?? 200;
    this.statusText = options.statusText ?? "";
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    return Object.assign(new Response(this.copyOfBody(), this), {
      url: this.url,
      redirected: this.redirected,
    });
  }

  static json(value: unknown, options?: ConstructorParameters<typeof Response>[1]): Response {
    return new Response(new Blob([JSON.stringify(value)], { type: "application/json" }), options);
  }
}

/** Closes the responses whose bodies a script never reads. */
const unread = new FinalizationRegistry(host.resources.release);

function bodyOf(response: Handle, signal: AbortSignal): Stream {
  const reading = new AbortController();
  const close = () => {
    reading.abort(signal.reason);
    signal.removeEventListener("abort", close);
    host.resources.release(response);
  };
  signal.addEventListener("abort", close);
  const stream: Stream = new ReadableStream<Uint8Array>({
    async pull(output) {
      const piece = await abortable(() => host.response.read(response), reading.signal).catch((error) => {
        close();
        throw error;
      });
      if (piece) return output.enqueue(piece);
      close();
      output.close();
    },
    cancel: close,
  });
  unread.register(stream, response);
  return stream;
}

export async function fetch(input: string | URL | Request, options?: RequestOptions): Promise<Response> {
  const request = new Request(input, options);
  const { method, url, signal } = request;
  const body = request.body ? await request.bytes() : undefined;
  const given: Pairs = [...request.headers];
  const credential = given.map(([, value]) => value.split(KEY_PLACEHOLDER)[1]).find(Boolean);
  const headers = given.filter(([, value]) => !value.includes(KEY_PLACEHOLDER));
  const send = () =>
    host.http.send(
      { method, url, headers, credential, manual_redirects: request.redirect !== "follow" },
      body,
    );
  const [status, finalUrl, received, handle] = await abortable(send, signal).catch((error: HostError) => {
    if (signal.aborted) throw error;
    // A refusal keeps its own words, as they say which flag to add.
    throw error.kind === "Denied"
      ? withCode(error, "EACCES")
      : new TypeError("fetch failed", { cause: error });
  });
  const response = new Response(bodyOf(handle, signal), {
    status,
    statusText: REASONS[status],
    headers: received,
  });
  if (request.redirect === "error" && status >= 300 && status < 400 && response.headers.has("location")) {
    await response.body?.cancel();
    throw new TypeError("fetch failed", { cause: new Error("unexpected redirect") });
  }
  return Object.assign(response, { url: finalUrl, redirected: finalUrl !== url.replace(/#.*/, "") });
}
