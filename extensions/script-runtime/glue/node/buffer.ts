/** `Buffer`: the `buffer` package, with native code for the common encodings and with `base64url`. */

import { Buffer as Portable } from "buffer/index.js";
import { host } from "../host.ts";
import { type Binary, bytesOf } from "../web/text.ts";

export const Buffer = Portable as unknown as typeof globalThis.Buffer;

const isUtf8 = (encoding: unknown) => typeof encoding !== "string" || /^(utf-?8)?$/i.test(encoding);

function encodeNatively(text: string, encoding: unknown): Uint8Array | undefined {
  if (isUtf8(encoding)) return host.text.encode(text);
  if (encoding !== "base64" && encoding !== "base64url") return undefined;
  const digits = text
    .replace(/=[\s\S]*|[^\w+/-]/g, "")
    .replaceAll("-", "+")
    .replaceAll("_", "/");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

const { from, byteLength, isEncoding } = Portable;
const portableToString = Portable.prototype.toString;

Object.assign(Portable, {
  from(value: unknown, encoding?: unknown, length?: number) {
    const bytes = typeof value === "string" ? encodeNatively(value, encoding) : undefined;
    return bytes ? bufferOf(bytes) : Reflect.apply(from, Portable, [value, encoding, length]);
  },
  byteLength(value: string, encoding?: string) {
    return (
      (typeof value === "string" ? encodeNatively(value, encoding)?.length : undefined) ??
      byteLength(value, encoding)
    );
  },
  isEncoding: (encoding: string) => encoding === "base64url" || isEncoding(encoding),
});

Portable.prototype.toString = function (this: Uint8Array, encoding?: string, start?: number, end?: number) {
  const part = () =>
    bytesOf(this).subarray(Math.max(0, start ?? 0), end === undefined ? end : Math.max(0, end));
  if (isUtf8(encoding)) return host.text.decode("utf-8", part())[0];
  if (encoding === "hex") return part().toHex();
  if (encoding === "base64") return part().toBase64();
  if (encoding === "base64url") return part().toBase64({ alphabet: "base64url", omitPadding: true });
  return portableToString.call(this, encoding, start, end);
};

/** The same memory as a `Buffer`. */
export function bufferOf(data: Binary): Buffer {
  return Object.setPrototypeOf(bytesOf(data), Portable.prototype);
}

/** What Node's functions take as data: text in some encoding, or bytes. */
export function toBuffer(data: string | Binary, encoding?: string | null): Buffer {
  if (typeof data === "string") return Buffer.from(data, (encoding ?? "utf8") as BufferEncoding);
  if (ArrayBuffer.isView(data) || data instanceof ArrayBuffer) return bufferOf(data);
  throw new TypeError(`Expected a string or bytes, not ${typeof data}`);
}

/** What Node's functions give back: text if an encoding was named, or else the bytes. */
export function decoded(data: Binary, encoding?: string | null): string | Buffer {
  return encoding && encoding !== "buffer"
    ? bufferOf(data).toString(encoding as BufferEncoding)
    : bufferOf(data);
}
