/** The module `typebox`. */

import { part } from "../parts.ts";
import * as common from "./common-types.ts";

/** Has the members of `first`, and takes in those of `whole` once anything else is asked of it. */
function completed<Whole extends object>(first: object, whole: () => Whole): Whole {
  const complete = () => Object.assign(first, { ...whole(), ...first });
  const having = (key: string | symbol) => (key in first || typeof key === "symbol" ? first : complete());
  return new Proxy(first, {
    get: (_, key) => Reflect.get(having(key), key),
    has: (_, key) => key in having(key),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(having(key), key),
    ownKeys: () => Reflect.ownKeys(complete()),
  }) as Whole;
}

export const Type = completed({ ...common }, () => part("allTypes").typebox.Type);

export const typebox = completed({ Type, default: Type, __esModule: true }, () => part("allTypes").typebox);
