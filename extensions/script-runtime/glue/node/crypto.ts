/** `crypto`: hashes and randomness. */

import { host } from "../host.ts";
import { mostlyUnavailable, unavailableError } from "../unavailable.ts";
import { random } from "../web/random.ts";
import { type Binary, bytesOf, concat } from "../web/text.ts";
import { bufferOf, decoded, toBuffer } from "./buffer.ts";
import { nextTick } from "./process.ts";

export const getHashes = (): string[] => ["md5", "sha1", "sha256", "sha384", "sha512"];

export const getCiphers = (): string[] => [];
export const getCurves = (): string[] => [];

class Hash {
  readonly #pieces: Uint8Array[] = [];
  readonly #algorithm: string;
  readonly #key?: Uint8Array;

  constructor(algorithm: string, key?: Uint8Array) {
    this.#algorithm = algorithm.toLowerCase().replace("-", "");
    this.#key = key;
    if (!getHashes().includes(this.#algorithm)) throw unavailableError(`The hash ${algorithm}`);
  }

  update(data: string | Binary, encoding?: string): this {
    this.#pieces.push(new Uint8Array(toBuffer(data, encoding)));
    return this;
  }

  digest(encoding?: string): string | Buffer {
    return decoded(
      host.crypto.digest(this.#algorithm, this.#key, concat(this.#pieces)) as Uint8Array,
      encoding,
    );
  }
}

export const createHash = (algorithm: string): Hash => new Hash(algorithm);
export const createHmac = (algorithm: string, key: string | Binary): Hash =>
  new Hash(algorithm, toBuffer(key));
export const hash = (algorithm: string, data: string | Binary, encoding = "hex") =>
  createHash(algorithm).update(data).digest(encoding);

export function randomBytes(length: number, done?: (...outcome: unknown[]) => void): Buffer {
  const bytes = bufferOf(host.crypto.randomBytes(length));
  if (done) nextTick(done, null, bytes);
  return bytes;
}

export function getRandomValues<T extends ArrayBufferView>(target: T): T {
  bytesOf(target).set(host.crypto.randomBytes(target.byteLength));
  return target;
}

export { getRandomValues as randomFillSync };

/** Writes 16 bytes as a UUID of the given version. */
export function uuidOf(bytes: Uint8Array, version: number): string {
  bytes[6] = (bytes[6] & 0x0f) | (version << 4);
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const randomUUID = (): string => uuidOf(host.crypto.randomBytes(16), 4);

export function randomInt(first: number, second?: number): number {
  const [least, bound] = second === undefined ? [0, first] : [first, second];
  return least + Math.floor(random() * (bound - least));
}

export function timingSafeEqual(left: Binary, right: Binary): boolean {
  if (left.byteLength !== right.byteLength) throw new RangeError("The buffers differ in length");
  const other = bytesOf(right);
  return bytesOf(left).reduce((difference, byte, index) => difference | (byte ^ other[index]), 0) === 0;
}

export const subtle = mostlyUnavailable("crypto.subtle", {
  async digest(algorithm: string | { name: string }, data: Binary): Promise<ArrayBuffer> {
    const digest = createHash(typeof algorithm === "string" ? algorithm : algorithm.name)
      .update(data)
      .digest();
    return new Uint8Array(digest as Buffer).buffer;
  },
});

export const webcrypto = { getRandomValues, randomUUID, subtle };

/** The global. */
export { webcrypto as crypto };
