/** Describing and reporting what a script throws. */

import { host } from "./host.ts";

/** A frame in one of the script's files; the runtime's own have no folder. */
const SCRIPT_FRAME = /^\s*at (?:.*? \()?(\/.*:\d+:\d+)\)?$/m;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The error's message, with the place that threw it as the author wrote it. The whole trace goes to the log. */
export function describe(error: unknown): string {
  const trace = error instanceof Error ? host.modules.locate(String(error.stack ?? "")) : "";
  host.environment.log("Error", `${messageOf(error)}\n${trace}`.trimEnd());
  const place = SCRIPT_FRAME.exec(trace)?.[1];
  return place ? `${messageOf(error)} (${place})` : messageOf(error);
}

let lastReport = "";

/** Tells the user of an error that no caller awaits. One that repeats, as in a timer, is told once. */
export function report(error: unknown): void {
  if (messageOf(error) === lastReport) return;
  lastReport = messageOf(error);
  host.ui.notify(describe(error), "Error");
}

const warnings = new Set<string>();

/** Tells the user, once, of something that works differently here. */
export function warn(message: string): void {
  if (!warnings.has(message)) host.ui.notify(message, "Warning");
  warnings.add(message);
}

/** Runs a callback that has no caller to throw to. */
export function guarded<T>(callback: () => T): T | undefined {
  try {
    return callback();
  } catch (error) {
    report(error);
    return undefined;
  }
}

const unhandled = new Map<Promise<unknown>, unknown>();

/** Promises that have a handler and are tracked anyway, each with what to do just before that handler is queued. */
export const beforeRejection = new WeakMap<Promise<unknown>, () => void>();

export function trackRejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void {
  const prepare = beforeRejection.get(promise);
  if (isHandled) unhandled.delete(promise);
  else if (prepare) prepare();
  else unhandled.set(promise, reason);
}

/** Reports the rejections that are still unhandled now that every job has run. Returns whether there were any. */
export function reportRejections(): boolean {
  if (unhandled.size === 0) return false;
  const reasons = [...unhandled.values()];
  unhandled.clear();
  reasons.forEach(report);
  return true;
}

export function withCode<T extends Error>(error: T, code: string): T & { code: string } {
  return Object.assign(error, { code });
}
