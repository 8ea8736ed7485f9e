/** `console`, which writes to the extension's log. */

import { host } from "../host.ts";
import { part } from "../parts.ts";

function format(...values: unknown[]): string {
  return values.length === 1 && typeof values[0] === "string" ? values[0] : part("inspect").format(...values);
}

function writer(level: Parameters<typeof host.environment.log>[0]) {
  return (...values: unknown[]) => host.environment.log(level, host.modules.locate(format(...values)));
}

const [debug, log, warn, error] = [writer("Debug"), writer("Info"), writer("Warning"), writer("Error")];
const started = new Map<string, number>();

export const console = {
  log,
  info: log,
  dir: log,
  table: log,
  group: log,
  groupCollapsed: log,
  groupEnd() {},
  debug,
  trace: debug,
  warn,
  error,
  assert: (condition: unknown, ...values: unknown[]) => condition || error("Assertion failed", ...values),
  time: (label = "default") => void started.set(label, host.clock.elapsed()),
  timeEnd: (label = "default") =>
    log(`${label}: ${(host.clock.elapsed() - (started.get(label) ?? 0)).toFixed(1)}ms`),
};
