/** `process`. */

import { EventEmitter } from "events";
import { guarded, withCode } from "../errors.ts";
import { facts, type HostError, host, type Maybe } from "../host.ts";
import { unavailable } from "../unavailable.ts";
import { queueMicrotask } from "../web/timers.ts";

/** The Node release whose API the runtime follows; libraries choose their code paths by it. */
const NODE_VERSION = "22.19.0";

/** What the script has assigned or deleted. Its programs inherit it. */
export const assignedVariables = new Map<string, Maybe<string>>();
const askedVariables = new Map<string, Maybe<string>>();

function variable(name: string | symbol): Maybe<string> {
  if (typeof name === "symbol" || !/^[A-Za-z_]\w*$/.test(name) || name === "toJSON") return undefined;
  if (assignedVariables.has(name)) return assignedVariables.get(name);
  if (!askedVariables.has(name)) askedVariables.set(name, host.quietVariables[name] ?? askFor(name));
  return askedVariables.get(name);
}

function askFor(name: string): Maybe<string> {
  try {
    return host.environment.variable(name);
  } catch (error) {
    if ((error as HostError).kind === "Denied") return undefined;
    throw error;
  }
}

const env = new Proxy<Record<string, Maybe<string>>>(
  {},
  {
    get: (target, name) => (name in target ? Reflect.get(target, name) : variable(name)),
    has: (_, name) => variable(name) !== undefined,
    set: (_, name, value) => Boolean(assignedVariables.set(String(name), String(value))),
    deleteProperty: (_, name) => Boolean(assignedVariables.set(String(name), undefined)),
    ownKeys() {
      const names = [
        ...Object.keys(host.quietVariables),
        ...askedVariables.keys(),
        ...assignedVariables.keys(),
      ];
      return [...new Set(names)].filter((name) => variable(name) !== undefined);
    },
    getOwnPropertyDescriptor(_, name) {
      const value = variable(name);
      return value === undefined
        ? undefined
        : { value, writable: true, enumerable: true, configurable: true };
    },
  },
);

/** Standard output and error go to the log: the terminal and the JSON stream are pi's. */
function output(fd: number, level: "Info" | "Error") {
  const stream = Object.assign(new EventEmitter(), {
    fd,
    isTTY: false,
    writable: true,
    write(data: unknown, ...rest: unknown[]) {
      host.environment.log(level, String(data).replace(/\n$/, ""));
      const done = rest.at(-1);
      if (typeof done === "function") nextTick(done as () => void);
      return true;
    },
  });
  return Object.defineProperties(stream, {
    columns: { get: () => host.ui.terminalSize()?.width },
    rows: { get: () => host.ui.terminalSize()?.height },
  });
}

export function nextTick(callback: (...parameters: unknown[]) => void, ...parameters: unknown[]): void {
  queueMicrotask(() => callback(...parameters));
}

/** The script's running programs, which are the only processes that it may signal. */
export const children = new Map<number, { kill(signal?: string | number): boolean }>();

function kill(pid: number, signal: string | number = "SIGTERM"): true {
  if (pid === facts.pid && signal === 0) return true;
  const child = children.get(Math.abs(pid));
  if (child) return child.kill(signal) || true;
  const code = ended.has(Math.abs(pid)) ? "ESRCH" : "EPERM";
  throw withCode(new Error(`kill ${code}: an extension can signal only its own running programs`), code);
}

/** Programs of the script that have exited. */
export const ended = new Set<number>();

function hrtime([seconds, nanoseconds] = [0, 0]): [number, number] {
  const elapsed = Math.round(host.clock.elapsed() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(host.clock.elapsed() * 1e6));

export const process = Object.assign(new EventEmitter().setMaxListeners(0), {
  title: "pi",
  argv: ["node", "pi"],
  argv0: "node",
  execArgv: [],
  // Found on PATH, if the user has Node and lets the script run it.
  execPath: "node",
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION },
  release: { name: "node" },
  features: {},
  env,
  stdin: Object.assign(new EventEmitter(), { fd: 0, isTTY: false, readable: false }),
  stdout: output(1, "Info"),
  stderr: output(2, "Error"),
  cwd: () => facts.cwd ?? "/",
  chdir: unavailable("process.chdir"),
  memoryUsage() {
    const bytes = host.instance.memory();
    return { rss: bytes, heapTotal: bytes, heapUsed: bytes, external: 0, arrayBuffers: 0 };
  },
  cpuUsage: unavailable("process.cpuUsage"),
  umask: () => 0o022,
  uptime: () => host.clock.elapsed() / 1000,
  emitWarning: (warning: unknown) => host.environment.log("Warning", String(warning)),
  hrtime,
  nextTick,
  kill,
  exit(code = 0): never {
    guarded(() => process.emit("exit", code));
    host.environment.log("Error", `process.exit(${code}) ended the extension`);
    return host.instance.exit(Number(code) || 0);
  },
  [Symbol.toStringTag]: "process",
}) as unknown as NodeJS.Process;

/** Fills in what wasn't known when the snapshot was made. */
export function learnEnvironment(): void {
  const platform = { macos: "darwin", windows: "win32" }[facts.os] ?? facts.os;
  const arch = { x86_64: "x64", aarch64: "arm64" }[facts.arch] ?? facts.arch;
  Object.assign(process, { platform, arch, pid: facts.pid });
  Object.assign(host.quietVariables, Object.fromEntries(host.environment.variables()));
}
