/** `TextEncoder` and `TextDecoder`. */

import { withCode } from "../errors.ts";
import { host } from "../host.ts";

export type Binary = ArrayBufferLike | ArrayBufferView;

/** The same memory, seen as bytes. */
export function bytesOf(data: Binary): Uint8Array {
  return ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
}

export function concat(pieces: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

/** The length of the longest start of `bytes` that doesn't end inside a UTF-8 character. */
export function wholeCharacters(bytes: Uint8Array): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes[bytes.length - back];
    if (byte < 0x80) break;
    if (byte >= 0xc0) return back < Math.clz32(~byte << 24) ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    return host.text.encode(String(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const room = this.encode(text).subarray(0, target.length);
    const fitting = room.subarray(0, wholeCharacters(room));
    target.set(fitting);
    return { read: host.text.decode("utf-8", fitting)[0].length, written: fitting.length };
  }
}

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #held: Uint8Array = new Uint8Array();
  #isAtStart = true;

  constructor(label = "utf-8", options: { fatal?: boolean; ignoreBOM?: boolean } = {}) {
    const name = host.text.encodingName(label);
    if (!name)
      throw withCode(
        new RangeError(`The encoding "${label}" is not supported`),
        "ERR_ENCODING_NOT_SUPPORTED",
      );
    this.encoding = name.toLowerCase();
    this.fatal = options.fatal ?? false;
    this.ignoreBOM = options.ignoreBOM ?? false;
  }

  decode(data: Binary = new Uint8Array(), { stream = false } = {}): string {
    const bytes = this.#held.length > 0 ? concat([this.#held, bytesOf(data)]) : bytesOf(data);
    // Only UTF-8 is decoded piece by piece; other encodings are held until the stream ends.
    const ready = !stream ? bytes.length : this.encoding === "utf-8" ? wholeCharacters(bytes) : 0;
    this.#held = bytes.slice(ready);
    const [text, hadErrors] = host.text.decode(this.encoding, bytes.subarray(0, ready));
    if (hadErrors && this.fatal) {
      throw withCode(
        new TypeError(`The data is not valid ${this.encoding}`),
        "ERR_ENCODING_INVALID_ENCODED_DATA",
      );
    }
    const dropsMark = this.#isAtStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#isAtStart = !stream || (this.#isAtStart && text === "");
    return dropsMark ? text.slice(1) : text;
  }
}
