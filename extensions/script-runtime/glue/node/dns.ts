/** `dns.lookup`, for hosts that the script may reach. */

import { type HostError, host } from "../host.ts";
import { codeOf } from "./fs-core.ts";
import { isIP } from "./net.ts";
import { nextTick } from "./process.ts";
import { promisify } from "./util.ts";

type Options = number | { family?: number; all?: boolean };
type Done = (...outcome: unknown[]) => void;

async function find(hostname: string, options: Options = {}) {
  const { family: wanted, all } = typeof options === "number" ? { family: options, all: false } : options;
  const failure = (code: string, cause = "") =>
    Object.assign(new Error(`getaddrinfo ${code} ${hostname} ${cause}`.trim()), { code, hostname });
  const refuse = (error: HostError) => {
    throw error.kind === "Denied" ? failure(codeOf(error), error.message) : failure("ENOTFOUND");
  };
  const addresses = isIP(hostname) ? [hostname] : await host.http.lookup(hostname).catch(refuse);
  const found = addresses
    .map((address) => ({ address, family: isIP(address) }))
    .filter(({ family }) => !wanted || family === wanted);
  if (found.length === 0) throw failure("ENOTFOUND");
  return all ? found : found[0];
}

export function lookup(hostname: string, ...rest: [Done] | [Options, Done]): void {
  const [options, done] = rest.length === 1 ? [{}, rest[0]] : rest;
  find(hostname, options).then(
    (found) =>
      Array.isArray(found) ? nextTick(done, null, found) : nextTick(done, null, found.address, found.family),
    (error) => nextTick(done, error),
  );
}
Object.assign(lookup, { [promisify.custom]: find });

export const promises = { lookup: find };
