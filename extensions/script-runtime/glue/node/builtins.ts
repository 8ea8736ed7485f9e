/** Node's modules by name, and the globals that come from them. */

import events from "events";
import { StringDecoder } from "string_decoder";
import asyncHooks from "unenv/node/async_hooks";
import diagnosticsChannel from "unenv/node/diagnostics_channel";
import querystring from "unenv/node/querystring";
import { install } from "../globals.ts";
import { supplied } from "../modules.ts";
import { lacking, mostlyUnavailable } from "../unavailable.ts";
import { Blob, File, FormData } from "../web/blob.ts";
import { console } from "../web/console.ts";
import { fetch, Headers, Request, Response } from "../web/fetch.ts";
import * as webStreams from "../web/streams.ts";
import * as timers from "../web/timers.ts";
import { assert } from "./assert.ts";
import { Buffer } from "./buffer.ts";
import * as childProcess from "./child-process.ts";
import * as crypto from "./crypto.ts";
import * as dns from "./dns.ts";
import { fs, promises } from "./fs-module.ts";
import { Agent, client } from "./http.ts";
import * as module from "./module.ts";
import * as net from "./net.ts";
import * as os from "./os.ts";
import * as path from "./path.ts";
import { process } from "./process.ts";
import * as readline from "./readline.ts";
import { stream } from "./stream.ts";
import * as url from "./url.ts";
import * as util from "./util.ts";
import { zlib } from "./zlib.ts";

const MAX_LENGTH = 2 ** 29 - 24;
const fetching = { fetch, Headers, Request, Response, FormData, File };

Object.assign(events, {
  /** Only `EventTarget`s are passed to it, and ours have no limit. */
  setMaxListeners() {},
  errorMonitor: Symbol("events.errorMonitor"),
});

/** Objects are copies, since some libraries patch the modules that they import. */
const whole: Record<string, unknown> = {
  assert,
  "assert/strict": assert,
  async_hooks: asyncHooks,
  buffer: {
    Buffer,
    Blob,
    File,
    atob,
    btoa,
    kMaxLength: MAX_LENGTH,
    constants: { MAX_LENGTH, MAX_STRING_LENGTH: MAX_LENGTH },
  },
  child_process: { ...childProcess, ...lacking("child_process", "fork") },
  console,
  constants: { ...fs.constants, ...os.constants.signals },
  diagnostics_channel: diagnosticsChannel,
  events,
  fs,
  "fs/promises": promises,
  module: { ...module, ...lacking("module", "register registerHooks findPackageJSON stripTypeScriptTypes") },
  os: { ...os },
  path: { ...path, ...lacking("path", "matchesGlob") },
  "path/posix": { ...path },
  process,
  querystring,
  stream,
  "stream/promises": stream.promises,
  "stream/web": { ...webStreams },
  string_decoder: { StringDecoder },
  timers: { ...timers },
  "timers/promises": timers.promises,
  url: { ...url, URL, URLSearchParams },
  util: { ...util, ...lacking("util", "parseArgs parseEnv getSystemErrorName aborted") },
  "util/types": util.types,
};

/** Any other name in these fails when it is called. */
const partial: Record<string, object> = {
  crypto,
  dns,
  "dns/promises": dns.promises,
  http: client("http:"),
  https: client("https:"),
  net,
  perf_hooks: { performance: timers.performance },
  readline,
  tty: { isatty: () => false },
  worker_threads: { isMainThread: true, parentPort: null, workerData: null, threadId: 0 },
  zlib: { ...zlib, constants: {} },
};

const ABSENT = `cluster dgram domain http2 inspector path/win32 punycode readline/promises repl
  stream/consumers tls v8 vm wasi`;

for (const name of ABSENT.split(/\s+/)) partial[name] = {};
for (const [name, members] of Object.entries(partial)) whole[name] = mostlyUnavailable(name, members);
for (const [name, exports] of Object.entries(whole)) {
  supplied.set(name, exports).set(`node:${name}`, exports);
  module.builtinModules.push(name);
}
for (const name of ["node:sea", "node:sqlite", "node:test"]) supplied.set(name, mostlyUnavailable(name));

// The library behind Node's `fetch`, which packages also import directly. Its own code needs sockets.
const dispatcher = new Agent();
const dispatching = {
  Agent,
  ProxyAgent: Agent,
  EnvHttpProxyAgent: Agent,
  getGlobalDispatcher: () => dispatcher,
  setGlobalDispatcher() {},
};
supplied.set("undici", mostlyUnavailable("undici", { ...fetching, ...dispatching }));

Object.assign(process, {
  getBuiltinModule: (name: string) => (module.isBuiltin(name) ? supplied.get(name) : undefined),
});
install({ ...fetching, ...webStreams, Blob, console, crypto: crypto.webcrypto });
Math.random = crypto.random;
