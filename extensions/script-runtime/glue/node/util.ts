/** `util`, but for what `inspect.ts` has. */

import { nextTick } from "./process.ts";

export { dequal as isDeepStrictEqual } from "dequal";
export { TextDecoder, TextEncoder } from "../web/text.ts";

type AnyFunction = (...parameters: never[]) => unknown;

export function promisify(original: AnyFunction): unknown {
  if (typeof original !== "function") throw new TypeError("promisify takes a function");
  if (promisify.custom in original) return Reflect.get(original, promisify.custom);
  return function (this: unknown, ...parameters: unknown[]) {
    return new Promise((resolve, reject) => {
      const done = (error: unknown, value: unknown) => (error ? reject(error) : resolve(value));
      Reflect.apply(original, this, [...parameters, done]);
    });
  };
}
promisify.custom = Symbol.for("nodejs.util.promisify.custom");

export function callbackify(original: AnyFunction) {
  return function (this: unknown, ...parameters: unknown[]): void {
    const done = parameters.pop() as (...outcome: unknown[]) => void;
    if (typeof done !== "function") throw new TypeError("The last argument must be a callback");
    Promise.try(() => Reflect.apply(original, this, parameters)).then(
      (value) => nextTick(done, null, value),
      (error) => nextTick(done, error),
    );
  };
}

export function inherits(child: { prototype: object }, parent: { prototype: object }): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

export const deprecate = <T>(original: T): T => original;
export const debuglog = () => Object.assign(() => {}, { enabled: false });
export const toUSVString = (text: string): string => String(text).toWellFormed();
export const isArray = Array.isArray;
/** As in Node when the output is no terminal. */
export const styleText = (_: unknown, text: string): string => text;

const TAGS =
  "ArrayBuffer AsyncFunction DataView Date GeneratorFunction Map Promise RegExp Set SharedArrayBuffer Uint8Array WeakMap WeakSet";
const hasTag = (tag: string) => (value: unknown) =>
  Object.prototype.toString.call(value) === `[object ${tag}]`;

export const types = {
  ...Object.fromEntries(TAGS.split(" ").map((tag) => [`is${tag}`, hasTag(tag)])),
  isNativeError: hasTag("Error"),
  isAnyArrayBuffer: hasTag("ArrayBuffer"),
  isArrayBufferView: ArrayBuffer.isView,
  isTypedArray: (value: unknown) => ArrayBuffer.isView(value) && !(value instanceof DataView),
  // JavaScript gives no way to tell.
  isProxy: () => false,
};
