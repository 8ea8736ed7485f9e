/** `assert`, always with strict comparison. */

import { part } from "../parts.ts";
import { isDeepStrictEqual } from "./util.ts";

const inspect = (value: unknown) => part("inspect").inspect(value);

class AssertionError extends Error {
  override name = "AssertionError";
  code = "ERR_ASSERTION";
}

function ok(value: unknown, message: string | Error = "The assertion failed"): void {
  if (!value) throw message instanceof Error ? message : new AssertionError(message);
}

function comparison(holds: (actual: never, expected: never) => boolean, words: string) {
  return (actual: never, expected: never, message?: string | Error) => {
    if (!holds(actual, expected))
      ok(false, message ?? `Expected ${inspect(actual)} ${words} ${inspect(expected)}`);
  };
}

const equal = comparison(Object.is, "to be");
const notEqual = comparison((a, b) => !Object.is(a, b), "not to be");
const deepEqual = comparison(isDeepStrictEqual, "to equal");
const notDeepEqual = comparison((a, b) => !isDeepStrictEqual(a, b), "not to equal");

export const assert = Object.assign(ok, {
  AssertionError,
  ok,
  strict: ok,
  fail: (message?: string | Error) => ok(false, message),
  match: comparison((text: string, pattern: RegExp) => pattern.test(text), "to match"),
  equal,
  notEqual,
  deepEqual,
  notDeepEqual,
  strictEqual: equal,
  notStrictEqual: notEqual,
  deepStrictEqual: deepEqual,
  notDeepStrictEqual: notDeepEqual,
});
