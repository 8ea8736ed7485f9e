/** Installs the globals that libraries look for while they load. Nothing here may need them to load. */

import { process } from "./node/process.ts";
import { defer, named } from "./parts.ts";
import { installLocaleMethods, intl } from "./web/intl.ts";
import { random } from "./web/random.ts";
import { TextDecoder, TextEncoder } from "./web/text.ts";
import * as timers from "./web/timers.ts";

const { promises, jobsDone, announceJobsDone, ...timerGlobals } = timers;

export function install(globals: object): void {
  for (const [name, value] of Object.entries(named(globals))) {
    Object.defineProperty(globalThis, name, {
      value,
      writable: true,
      configurable: true,
    });
  }
}

install({ ...timerGlobals, process, TextDecoder, TextEncoder });
// `Atomics` is only named, by the library behind `util.inspect`.
install({ global: globalThis, Intl: intl, Atomics: {} });
installLocaleMethods();
Math.random = random;

defer(globalThis, "abort", ["AbortController", "AbortSignal", "CustomEvent", "Event", "EventTarget"]);
defer(globalThis, "buffer", ["Buffer"]);
defer(globalThis, "crypto", ["crypto"]);
defer(globalThis, "url", ["URL", "URLSearchParams"]);
defer(globalThis, "clone", ["structuredClone"]);
defer(globalThis, "fetch", ["fetch", "Headers", "Request", "Response", "Blob", "File", "FormData"]);
defer(globalThis, "webStreams", [
  "ByteLengthQueuingStrategy",
  "CountQueuingStrategy",
  "ReadableStream",
  "ReadableStreamDefaultReader",
  "TextDecoderStream",
  "TextEncoderStream",
  "TransformStream",
  "WritableStream",
]);
