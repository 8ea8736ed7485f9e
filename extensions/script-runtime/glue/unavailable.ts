/** Stand-ins for what a sandbox can't offer. They can be imported and extended, and fail by name when used. */

import { withCode } from "./errors.ts";

/** Names that code probes to learn what kind of value it holds. */
const PROBES = new Set(["then", "__esModule", "toJSON", "default"]);

export function unavailableError(name: string): Error {
  return withCode(new Error(`${name} is not available in pi's sandbox`), "ERR_NOT_SUPPORTED");
}

export function unavailable(name: string): (...parameters: unknown[]) => never {
  function fail(): never {
    throw unavailableError(name);
  }
  return Object.setPrototypeOf(fail, fallback(name, Function.prototype));
}

/** Stand-ins for the listed members of `owner`. */
export function lacking(owner: string, names: string): object {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, unavailable(`${owner}.${name}`)]));
}

/** A module in which every name but the given members is a stand-in. */
export function mostlyUnavailable(name: string, members: object = {}): object {
  // As a prototype, the fallback survives the copy that bundlers make of a module.
  return Object.defineProperties(
    Object.create(fallback(name, {})),
    Object.getOwnPropertyDescriptors(members),
  );
}

function fallback(owner: string, base: object): object {
  const made = new Map<string, unknown>();
  return new Proxy(base, {
    get(target, key, receiver) {
      if (typeof key === "symbol" || key in target || PROBES.has(key))
        return Reflect.get(target, key, receiver);
      if (!made.has(key)) made.set(key, unavailable(`${owner}.${key}`));
      return made.get(key);
    },
  });
}
