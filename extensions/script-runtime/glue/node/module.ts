/** `module`. */

import { supplied } from "../modules.ts";

export { createRequire } from "../modules.ts";

export const builtinModules: string[] = [];

export function isBuiltin(name: string): boolean {
  return supplied.has(name.startsWith("node:") ? name : `node:${name}`);
}
