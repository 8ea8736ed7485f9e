/** `child_process`, over the host's confined programs. */

import { EventEmitter } from "events";
import { guarded, report, withCode } from "../errors.ts";
import {
  type Command,
  type Exit,
  type Handle,
  type HostError,
  host,
  type Maybe,
  type Pairs,
} from "../host.ts";
import { part } from "../parts.ts";
import { type Binary, concat } from "../web/text.ts";
import { bufferOf, decoded, toBuffer } from "./buffer.ts";
import { writeSync } from "./fs.ts";
import { absolute, codeOf } from "./fs-core.ts";
import { constants } from "./os.ts";
import { assignedVariables, children, ended, nextTick } from "./process.ts";
import { promisify } from "./util.ts";

interface Options {
  cwd?: string | URL;
  env?: Record<string, unknown>;
  shell?: boolean | string;
  stdio?: unknown;
  timeout?: number;
  signal?: AbortSignal;
  encoding?: string | null;
  input?: string | Binary;
  maxBuffer?: number;
}

type Output = string | Buffer;
type Done = (error: Error | null, stdout: Output, stderr: Output) => void;

const KILL_GRACE = 5000;
const DEFAULT_MAX_BUFFER = 1024 * 1024;

/** Sorts out `(file, args?, options?, callback?)`. */
function optional(rest: unknown[]): [string[], Options, Maybe<Done>] {
  const options = rest.find((value) => value && typeof value === "object" && !Array.isArray(value));
  const done = rest.find((value) => typeof value === "function");
  return [(rest.find(Array.isArray) ?? []).map(String), options ?? {}, done as Maybe<Done>];
}

function commandOf(file: string, parameters: string[], options: Options): Command {
  const variables = options.env ? Object.entries(options.env) : [...assignedVariables];
  return {
    program: options.shell
      ? { Shell: [file, ...parameters].join(" ") }
      : { Arguments: [file, ...parameters] },
    cwd: options.cwd ? absolute(options.cwd) : undefined,
    variables: variables
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, String(value)]) as Pairs,
    timeout_ms: options.timeout ? Math.ceil(options.timeout) : undefined,
    owner: "Instance",
  };
}

function spawnError(error: HostError, file: string): Error {
  const code = codeOf(error);
  const message = code === "ENOENT" ? `spawn ${file} ENOENT` : `spawn ${file} ${code}: ${error.message}`;
  return Object.assign(new Error(message), { code, syscall: `spawn ${file}`, path: file });
}

function signalName({ signal }: Exit): string | null {
  if (signal === undefined) return null;
  return Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `SIG${signal}`;
}

export class ChildProcess extends EventEmitter {
  pid?: number;
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  connected = false;
  readonly stdin;
  readonly stdout;
  readonly stderr;
  readonly stdio;
  #handle?: Handle;
  readonly #targets: unknown[];

  constructor(
    readonly spawnfile: string,
    readonly spawnargs: string[],
    options: Options,
  ) {
    super();
    this.#targets = [0, 1, 2].map(
      (fd) => (Array.isArray(options.stdio) ? options.stdio[fd] : options.stdio) ?? "pipe",
    );
    const { stream } = part("stream");
    const output = (fd: number) => (this.#targets[fd] === "pipe" ? new stream.PassThrough() : null);
    this.stdin = this.#targets[0] === "pipe" ? this.#input() : null;
    this.stdout = output(1);
    this.stderr = output(2);
    this.stdio = [this.stdin, this.stdout, this.stderr];
    try {
      [this.pid, this.#handle] = host.process.spawn(commandOf(spawnfile, spawnargs, options));
    } catch (error) {
      if (!(error as HostError).kind) throw error;
      nextTick(() => this.emit("error", spawnError(error as HostError, spawnfile)));
      nextTick(() => this.#close(-2).catch(report));
      return;
    }
    children.set(this.pid, this);
    if (!this.stdin) host.child.closeInput(this.#handle);
    this.#follow(this.pid, this.#handle, options.signal).catch(report);
  }

  kill(signal: string | number = "SIGTERM"): boolean {
    if (this.#handle === undefined) return false;
    if (signal === 0) return true;
    host.child.kill(this.#handle, signal === "SIGKILL" || signal === 9 ? 0 : KILL_GRACE);
    this.killed = true;
    return true;
  }

  // No program keeps pi open, so there is nothing for these to change.
  ref(): void {}
  unref(): void {}

  #input() {
    const { stream } = part("stream");
    return new stream.Writable({
      write: (chunk, _, done) => {
        if (this.#handle === undefined) return done();
        host.child.write(this.#handle, chunk).then(
          () => done(),
          (error) => done(withCode(error, "EPIPE")),
        );
      },
      final: (done) => {
        if (this.#handle !== undefined) host.child.closeInput(this.#handle);
        done();
      },
    });
  }

  async #follow(pid: number, handle: Handle, signal?: AbortSignal): Promise<void> {
    const abort = () => {
      this.kill();
      this.emit(
        "error",
        withCode(Object.assign(new Error("The operation was aborted"), { name: "AbortError" }), "ABORT_ERR"),
      );
    };
    nextTick(() => (signal?.aborted ? abort() : this.emit("spawn")));
    signal?.addEventListener("abort", abort);
    for (let piece = await host.child.read(handle); piece; piece = await host.child.read(handle)) {
      await this.#deliver(...piece);
    }
    const exit = await host.child.wait(handle);
    signal?.removeEventListener("abort", abort);
    host.resources.release(handle);
    this.#handle = undefined;
    children.delete(pid);
    ended.add(pid);
    this.exitCode = exit.code ?? null;
    this.signalCode = signalName(exit);
    this.killed ||= exit.killed;
    guarded(() => this.emit("exit", this.exitCode, this.signalCode));
    await this.#close(this.exitCode);
  }

  async #deliver(name: "stdout" | "stderr", bytes: Uint8Array): Promise<void> {
    const [pipe, fd] = [this[name], name === "stdout" ? 1 : 2];
    const target = this.#targets[fd];
    if (target === "inherit" || typeof target === "number")
      guarded(() => writeSync(target === "inherit" ? fd : target, bytes));
    if (!pipe || pipe.destroyed || guarded(() => pipe.write(bufferOf(bytes))) !== false) return;
    // Both outputs share the host's one channel, so a pipe that nobody reads must not hold it up.
    if (pipe.readableFlowing === null) return;
    await new Promise<void>((resolve) => {
      const resume = () => {
        pipe.off("drain", resume).off("close", resume);
        resolve();
      };
      pipe.on("drain", resume).on("close", resume);
    });
  }

  async #close(code: number | null): Promise<void> {
    const pipes = [this.stdout, this.stderr].filter((pipe) => pipe !== null);
    for (const pipe of pipes) pipe.end();
    for (const pipe of pipes)
      if (pipe.readableFlowing === null && pipe.listenerCount("readable") === 0) pipe.resume();
    await Promise.allSettled(pipes.map((pipe) => part("stream").stream.promises.finished(pipe)));
    this.stdin?.destroy();
    this.emit("close", code, this.signalCode);
  }
}

export function spawn(file: string, ...rest: unknown[]): ChildProcess {
  const [parameters, options] = optional(rest);
  return new ChildProcess(file, parameters, options);
}

function failure(command: string, stderr: Output, facts: object): Error {
  return Object.assign(new Error(`Command failed: ${command}\n${stderr}`), { cmd: command }, facts);
}

export function execFile(file: string, ...rest: unknown[]): ChildProcess {
  const [parameters, options, done] = optional(rest);
  const { encoding = "utf8", maxBuffer = DEFAULT_MAX_BUFFER } = options;
  const child = new ChildProcess(file, parameters, { ...options, stdio: "pipe" });
  let error: Error | null = null;
  const outputs = [child.stdout, child.stderr].map((pipe) => {
    const pieces: Uint8Array[] = [];
    let length = 0;
    pipe?.on("data", (piece: Buffer | string) => {
      length += piece.length;
      if (length <= maxBuffer) return pieces.push(toBuffer(piece));
      error ??= withCode(new RangeError("maxBuffer length exceeded"), "ERR_CHILD_PROCESS_STDIO_MAXBUFFER");
      return child.kill();
    });
    return pieces;
  });
  child.on("error", (cause) => {
    error ??= cause;
  });
  return child.on("close", (code, signal) => {
    const [stdout, stderr] = outputs.map((pieces) => decoded(concat(pieces), encoding));
    if (code !== 0)
      error ??= failure([file, ...parameters].join(" "), stderr, { code, signal, killed: child.killed });
    done?.(error, stdout, stderr);
  });
}

export function exec(command: string, ...rest: unknown[]): ChildProcess {
  const [, options, done] = optional(rest);
  return execFile(command, { ...options, shell: true }, done);
}

for (const run of [exec, execFile]) {
  const promised = (file: string, ...rest: unknown[]) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const done: Done = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    return Object.assign(promise, { child: run(file, ...rest, done) });
  };
  Object.assign(run, { [promisify.custom]: promised });
}

export function spawnSync(file: string, ...rest: unknown[]) {
  const [parameters, options] = optional(rest);
  try {
    const [exit, ...outputs] = host.process.runBlocking(
      commandOf(file, parameters, options),
      toBuffer(options.input ?? ""),
    );
    const [stdout, stderr] = outputs.map((bytes) => decoded(bytes, options.encoding));
    const error = exit.killed ? withCode(new Error(`spawnSync ${file} ETIMEDOUT`), "ETIMEDOUT") : undefined;
    return {
      status: exit.code ?? null,
      signal: signalName(exit),
      stdout,
      stderr,
      output: [null, stdout, stderr],
      error,
    };
  } catch (error) {
    if (!(error as HostError).kind) throw error;
    return {
      status: null,
      signal: null,
      stdout: null,
      stderr: null,
      output: null,
      error: spawnError(error as HostError, file),
    };
  }
}

export function execFileSync(file: string, ...rest: unknown[]): Output | null {
  const { error, ...outcome } = spawnSync(file, ...rest);
  if (error) throw Object.assign(error, outcome);
  if (outcome.status !== 0)
    throw failure([file, ...optional(rest)[0]].join(" "), outcome.stderr ?? "", outcome);
  return outcome.stdout;
}

export function execSync(command: string, options?: Options): Output | null {
  return execFileSync(command, { ...options, shell: true });
}
