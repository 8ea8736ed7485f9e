/** Installs the globals that libraries look for while they load. Nothing here may need them to load. */

import "core-js/modules/web.structured-clone.js";
import "core-js/stable/url/index.js";
import { Buffer } from "./node/buffer.ts";
import { process } from "./node/process.ts";
import * as events from "./web/abort.ts";
import { installLocaleMethods, intl } from "./web/intl.ts";
import { TextDecoder, TextEncoder } from "./web/text.ts";
import * as timers from "./web/timers.ts";

const { promises, jobsDone, announceJobsDone, ...timerGlobals } = timers;

export function install(globals: object): void {
  for (const [name, value] of Object.entries(globals)) {
    // Bundling renames classes, and libraries recognise some by name.
    if (typeof value === "function" && /^[A-Z]/.test(name))
      Object.defineProperty(value, "name", { value: name });
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

install({ ...events, ...timerGlobals, Buffer, process, TextDecoder, TextEncoder });
// `Atomics` is only named, by the library behind `util.inspect`.
install({ global: globalThis, Intl: intl, Atomics: {} });
installLocaleMethods();
