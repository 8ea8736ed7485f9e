/** Node's modules by name, and the globals that come from them. */

import events from "events";
import { install } from "../globals.ts";
import { supplied, supply } from "../modules.ts";
import { defer, part } from "../parts.ts";
import { lacking, mostlyUnavailable } from "../unavailable.ts";
import { console } from "../web/console.ts";
import * as timers from "../web/timers.ts";
import * as module from "./module.ts";
import * as os from "./os.ts";
import * as path from "./path.ts";
import { process } from "./process.ts";
import * as url from "./url.ts";
import * as util from "./util.ts";

const MAX_LENGTH = 2 ** 29 - 24;

Object.assign(events, {
  /** Only `EventTarget`s are passed to it, and ours have no limit. */
  setMaxListeners() {},
  errorMonitor: Symbol("events.errorMonitor"),
});

/** Objects are copies, since some libraries patch the modules that they import. */
const whole: Record<string, () => unknown> = {
  assert: () => part("rareNode").assert,
  "assert/strict": () => part("rareNode").assert,
  async_hooks: () => part("rareNode").asyncHooks,
  buffer() {
    const { Buffer } = part("buffer");
    const constants = { MAX_LENGTH, MAX_STRING_LENGTH: MAX_LENGTH };
    return defer({ Buffer, atob, btoa, kMaxLength: MAX_LENGTH, constants }, "fetch", ["Blob", "File"]);
  },
  child_process: () => ({ ...part("childProcess"), ...lacking("child_process", "fork") }),
  console: () => console,
  constants: () => ({ ...part("fs").fs.constants, ...os.constants.signals }),
  diagnostics_channel: () => part("rareNode").diagnosticsChannel,
  events: () => events,
  fs: () => part("fs").fs,
  "fs/promises": () => part("fs").promises,
  module: () => ({
    ...module,
    ...lacking("module", "register registerHooks findPackageJSON stripTypeScriptTypes"),
  }),
  os: () => ({ ...os }),
  path: () => ({ ...path, ...lacking("path", "matchesGlob") }),
  "path/posix": () => ({ ...path }),
  process: () => process,
  querystring: () => part("rareNode").querystring,
  stream: () => part("stream").stream,
  "stream/promises": () => part("stream").stream.promises,
  "stream/web": () => ({ ...part("webStreams") }),
  string_decoder: () => ({ StringDecoder: part("rareNode").StringDecoder }),
  timers: () => ({ ...timers }),
  "timers/promises": () => timers.promises,
  url: () => defer({ ...url }, "url", ["URL", "URLSearchParams"]),
  util() {
    const members = { ...util, ...lacking("util", "parseArgs parseEnv getSystemErrorName aborted") };
    return defer(members, "inspect", ["format", "formatWithOptions", "inspect", "stripVTControlCharacters"]);
  },
  "util/types": () => util.types,
};

/** Any other name in these fails when it is called. */
const partial: Record<string, () => object> = {
  crypto: () => ({ ...part("crypto") }),
  dns: () => ({ ...part("rareNode").dns }),
  "dns/promises": () => part("rareNode").dns.promises,
  http: () => part("http").client("http:"),
  https: () => part("http").client("https:"),
  net: () => ({ ...part("rareNode").net }),
  perf_hooks: () => ({ performance: timers.performance }),
  readline: () => ({ ...part("rareNode").readline }),
  tty: () => ({ isatty: () => false }),
  worker_threads: () => ({ isMainThread: true, parentPort: null, workerData: null, threadId: 0 }),
  zlib: () => ({ ...part("zlib").zlib, constants: {} }),
};

const ABSENT = `cluster dgram domain http2 inspector path/win32 punycode readline/promises repl
  stream/consumers tls v8 vm wasi`;

for (const name of ABSENT.split(/\s+/)) partial[name] = () => ({});
for (const [name, members] of Object.entries(partial)) whole[name] = () => mostlyUnavailable(name, members());
for (const [name, make] of Object.entries(whole)) {
  supply([name, `node:${name}`], make);
  module.builtinModules.push(name);
}
for (const name of ["node:sea", "node:sqlite", "node:test"]) supply([name], () => mostlyUnavailable(name));

// The library behind Node's `fetch`, which packages also import directly. Its own code needs sockets.
supply(["undici"], () => {
  const { Agent } = part("http");
  const dispatcher = new Agent();
  return mostlyUnavailable("undici", {
    ...part("fetch"),
    Agent,
    ProxyAgent: Agent,
    EnvHttpProxyAgent: Agent,
    getGlobalDispatcher: () => dispatcher,
    setGlobalDispatcher() {},
  });
});

Object.assign(process, {
  getBuiltinModule: (name: string) => (module.isBuiltin(name) ? supplied.get(name)?.() : undefined),
});
install({ console });
