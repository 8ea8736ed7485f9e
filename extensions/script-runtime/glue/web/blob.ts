/** `Blob`, `File` and `FormData`, held in memory. */

import { host } from "../host.ts";
import { ReadableStream } from "./streams.ts";
import { type Binary, bytesOf, concat, TextDecoder } from "./text.ts";

export const BYTES = Symbol("bytes");

type Part = string | Binary | Blob;

export class Blob {
  readonly [BYTES]: Uint8Array<ArrayBuffer>;
  readonly type: string;

  constructor(parts: Part[] = [], { type = "" } = {}) {
    const bytes = (part: Part) =>
      part instanceof Blob ? part[BYTES] : typeof part === "string" ? host.text.encode(part) : bytesOf(part);
    this[BYTES] = concat(parts.map(bytes));
    this.type = type;
  }

  get size(): number {
    return this[BYTES].length;
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return this[BYTES].slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this[BYTES].slice().buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this[BYTES]);
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this[BYTES].subarray(start, end)], { type });
  }

  stream(): ReadableStream<Uint8Array> {
    return ReadableStream.from([this[BYTES]]);
  }
}

export class File extends Blob {
  constructor(
    parts: Part[],
    readonly name: string,
    options?: { type?: string },
  ) {
    super(parts, options);
  }
}

export class FormData {
  #fields: [string, string | File][] = [];

  append(name: string, value: unknown, filename?: string): void {
    const file = (blob: Blob) =>
      new File([blob], filename ?? (blob instanceof File ? blob.name : "blob"), blob);
    this.#fields.push([name, value instanceof Blob ? file(value) : String(value)]);
  }

  set(name: string, value: unknown, filename?: string): void {
    this.delete(name);
    this.append(name, value, filename);
  }

  delete(name: string): void {
    this.#fields = this.#fields.filter(([other]) => other !== name);
  }

  getAll(name: string): (string | File)[] {
    return this.#fields.filter(([other]) => other === name).map(([, value]) => value);
  }

  get(name: string): string | File | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  entries() {
    return this.#fields.values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}

/** A form as a `multipart/form-data` body. */
export function multipart(form: FormData): Blob {
  const boundary = `form-${host.crypto.randomBytes(16).toHex()}`;
  const quoted = (name: string) => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = [...form].flatMap(([name, value]) => {
    const type =
      value instanceof File && /^[ -~]+$/.test(value.type) ? value.type : "application/octet-stream";
    const file = value instanceof File ? `; filename=${quoted(value.name)}\r\nContent-Type: ${type}` : "";
    return [
      `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}${file}\r\n\r\n`,
      value,
      "\r\n",
    ];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}
