/** Node's small modules that few scripts import. */

export { StringDecoder } from "string_decoder";
export { default as diagnosticsChannel } from "unenv/node/diagnostics_channel";
export { default as querystring } from "unenv/node/querystring";
export { assert } from "./assert.ts";
export { asyncHooks } from "./async-hooks.ts";
export * as dns from "./dns.ts";
export * as net from "./net.ts";
export * as readline from "./readline.ts";
