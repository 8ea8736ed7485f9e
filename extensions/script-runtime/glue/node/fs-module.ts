/** `fs` and `fs/promises` as scripts get them: promises, callbacks, streams and watching. */

import { EventEmitter } from "events";
import { part } from "../parts.ts";
import { lacking } from "../unavailable.ts";
import { clearInterval, setInterval } from "../web/timers.ts";
import { Buffer } from "./buffer.ts";
import * as sync from "./fs.ts";
import { absolute, constants, Dirent, type Options, optionsOf, type PathLike, Stats } from "./fs-core.ts";
import { basename, join } from "./path.ts";
import { nextTick } from "./process.ts";
import { callbackify, promisify } from "./util.ts";

type Operation = (...parameters: unknown[]) => unknown;

const CHUNK_BYTES = 64 * 1024;
const WATCH_INTERVAL = 500;

/** Each operation under its name without `Sync`. */
const operations = Object.entries(sync)
  .filter(([name]) => name.endsWith("Sync") && name !== "existsSync")
  .map(([name, operation]) => [name.slice(0, -"Sync".length), operation as Operation] as const);

function createReadStream(path: PathLike, options?: Options<{ fd?: number; start?: number; end?: number }>) {
  const { encoding, fd, start = 0, end = Infinity } = optionsOf(options);
  function* chunks() {
    const file = fd ?? sync.openSync(path);
    try {
      for (let position = start; position <= end; ) {
        const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, end - position + 1));
        const length = sync.readSync(file, chunk, 0, chunk.length, position);
        if (length === 0) return;
        position += length;
        yield chunk.subarray(0, length);
      }
    } finally {
      if (fd === undefined) sync.closeSync(file);
    }
  }
  const readable = part("stream").stream.Readable.from(chunks(), {
    objectMode: false,
    encoding: (encoding ?? undefined) as BufferEncoding,
  });
  return Object.assign(readable, { path, close: () => readable.destroy() });
}

function createWriteStream(
  path: PathLike,
  options?: Options<{ fd?: number; flags?: string; mode?: number }>,
) {
  const { flags = "w", mode, fd } = optionsOf(options);
  let file = fd;
  const { stream } = part("stream");
  const writable = new stream.Writable({
    construct: callbackify(() => {
      file ??= sync.openSync(path, flags, mode);
      writable.emit("open", file);
    }),
    write: callbackify((chunk: Buffer) => sync.writeSync(file as number, chunk)),
    destroy(error, done) {
      if (file !== undefined && fd === undefined) sync.closeSync(file);
      done(error);
    },
  });
  return Object.assign(writable, { path, close: (done?: () => void) => writable.end(done) });
}

/** The state of a file, or of each entry of a folder. */
function survey(path: string, recursive: boolean): Map<string, string> {
  const stamp = (file: string) => {
    const stats = sync.statSync(file, { throwIfNoEntry: false });
    return stats ? `${stats.mtimeMs} ${stats.size}` : "";
  };
  const isFolder = sync.statSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (!isFolder) return new Map([[basename(path), stamp(path)]]);
  const names = sync.readdirSync(path, { recursive }) as string[];
  return new Map(names.map((name) => [name, stamp(join(path, name))]));
}

/** The host has no notifications, so watching polls. */
function poll(path: string, onChange: (kind: string, name: string) => void, recursive = false) {
  let before = survey(path, recursive);
  return setInterval(() => {
    const [earlier, now] = [before, survey(path, recursive)];
    before = now;
    for (const name of new Set([...earlier.keys(), ...now.keys()])) {
      if (earlier.get(name) !== now.get(name))
        onChange(earlier.get(name) && now.get(name) ? "change" : "rename", name);
    }
  }, WATCH_INTERVAL);
}

function watch(path: PathLike, ...rest: unknown[]) {
  sync.statSync(path);
  const watcher = new EventEmitter();
  const { signal, recursive } = (rest[0] ?? {}) as { signal?: AbortSignal; recursive?: boolean };
  const timer = poll(absolute(path), (kind, name) => watcher.emit("change", kind, name), recursive);
  const close = () => clearInterval(timer);
  const listener = rest.at(-1);
  if (typeof listener === "function") watcher.on("change", listener as Operation);
  signal?.addEventListener("abort", close);
  return Object.assign(watcher, { close, ref: () => watcher, unref: () => watcher });
}

const watchedFiles = new Map<string, unknown[]>();

function watchFile(path: PathLike, ...rest: unknown[]) {
  const file = absolute(path);
  const describe = () =>
    sync.statSync(file, { throwIfNoEntry: false }) ??
    new Stats({ kind: "Other", size: 0, mode: 0, modified: 0 });
  let latest = describe();
  const timer = poll(file, () => {
    const previous = latest;
    latest = describe();
    (rest.at(-1) as Operation)(latest, previous);
  });
  watchedFiles.set(file, [...(watchedFiles.get(file) ?? []), timer]);
  return timer;
}

function unwatchFile(path: PathLike): void {
  watchedFiles.get(absolute(path))?.forEach(clearInterval);
  watchedFiles.delete(absolute(path));
}

async function open(...parameters: Parameters<typeof sync.openSync>) {
  const fd = sync.openSync(...parameters);
  const on =
    (operation: unknown) =>
    async (...rest: unknown[]) =>
      (operation as Operation)(fd, ...rest);
  let isOpen = true;
  const close = async () => {
    if (isOpen) sync.closeSync(fd);
    isOpen = false;
  };
  return {
    fd,
    read: async (buffer: Buffer, ...rest: unknown[]) => ({
      bytesRead: await on(sync.readSync)(buffer, ...rest),
      buffer,
    }),
    write: async (buffer: Buffer, ...rest: unknown[]) => ({
      bytesWritten: await on(sync.writeSync)(buffer, ...rest),
      buffer,
    }),
    readFile: on(sync.readFileSync),
    writeFile: on(sync.writeFileSync),
    appendFile: on(sync.appendFileSync),
    stat: on(sync.fstatSync),
    truncate: on(sync.truncateSync),
    chmod: on(sync.chmodSync),
    utimes: on(sync.utimesSync),
    sync: on(sync.fsyncSync),
    datasync: on(sync.fsyncSync),
    createReadStream: (options?: object) => createReadStream(parameters[0], { ...options, fd }),
    createWriteStream: (options?: object) => createWriteStream(parameters[0], { ...options, fd }),
    close,
    [Symbol.asyncDispose]: close,
  };
}

export const promises = {
  ...lacking("fs/promises", "symlink link chown glob statfs watch"),
  ...Object.fromEntries(
    operations.map(([name, operation]) => [name, async (...rest: unknown[]) => operation(...rest)]),
  ),
  open,
  constants,
};

const { pathOf, ...syncFunctions } = sync;
const callbacks = Object.fromEntries(operations.map(([name, operation]) => [name, callbackify(operation)]));
Object.assign(callbacks.realpath, { native: callbacks.realpath });

const exists = (path: PathLike, done: Operation) => nextTick(done, sync.existsSync(path));
Object.assign(exists, { [promisify.custom]: async (path: PathLike) => sync.existsSync(path) });

export const fs = {
  ...lacking("fs", "symlink symlinkSync link linkSync chown chownSync glob globSync statfs statfsSync"),
  ...syncFunctions,
  ...callbacks,
  ...{ exists, createReadStream, createWriteStream, watch, watchFile, unwatchFile },
  ...{ promises, constants, Stats, Dirent },
};
