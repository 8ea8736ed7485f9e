/** The synchronous functions of `fs`. `fs-module.ts` derives the rest from them. */

import { host } from "../host.ts";
import type { Binary } from "../web/text.ts";
import { decoded, toBuffer } from "./buffer.ts";
import {
  absolute,
  constants,
  Dirent,
  describeFile,
  type Options,
  onPath,
  optionsOf,
  type PathLike,
  type Stats,
  systemError,
  unless,
} from "./fs-core.ts";
import { chmodSync, closeSync, openSync, pathOf, writeSync } from "./fs-descriptors.ts";
import { dirname, join, relative } from "./path.ts";

export * from "./fs-descriptors.ts";

type WriteOptions = Options<{ flag?: string; mode?: number }>;

export function readFileSync(file: PathLike | number, options?: Options): string | Buffer {
  const bytes = onPath("open", pathOf(file), (path) => host.files.read(path, 0, undefined));
  return decoded(bytes, optionsOf(options).encoding);
}

export function writeFileSync(file: PathLike | number, data: string | Binary, options?: WriteOptions): void {
  const { encoding, flag = "w", mode } = optionsOf(options);
  const bytes = toBuffer(data, encoding);
  if (typeof file === "number") {
    writeSync(file, bytes);
  } else if (mode === undefined && (flag === "w" || flag === "a")) {
    onPath("open", file, (path) => host.files.write(path, bytes, flag === "w" ? "Replace" : "Append"));
  } else {
    const fd = openSync(file, flag, mode);
    try {
      writeSync(fd, bytes);
    } finally {
      closeSync(fd);
    }
  }
}

export function appendFileSync(file: PathLike | number, data: string | Binary, options?: WriteOptions): void {
  writeFileSync(file, data, { flag: "a", ...optionsOf(options) });
}

function stat(follows: boolean) {
  return (path: PathLike, options?: { throwIfNoEntry?: boolean }): Stats | undefined =>
    options?.throwIfNoEntry === false
      ? unless("ENOENT", () => describeFile(path, follows))
      : describeFile(path, follows);
}

export const statSync = stat(true);
export const lstatSync = stat(false);

/** As in Node, a file that can't be reached doesn't exist. */
export function existsSync(path: PathLike): boolean {
  try {
    return Boolean(host.files.stat(absolute(path), true));
  } catch {
    return false;
  }
}

export function accessSync(path: PathLike, wanted = constants.F_OK): void {
  const { mode } = onPath("access", path, (target) => host.files.stat(target, true));
  const allowed = (mode | (mode >> 3) | (mode >> 6)) & 7;
  if (wanted & ~allowed) throw systemError("EACCES", "permission denied", "access", String(path));
}

export function readdirSync(
  path: PathLike,
  options?: Options<{ withFileTypes?: boolean; recursive?: boolean }>,
) {
  const { withFileTypes, recursive } = optionsOf(options);
  const list = (folder: string): Dirent[] =>
    onPath("scandir", folder, host.files.readFolder).flatMap(({ name, kind }) => [
      new Dirent(kind, name, folder),
      ...(recursive && kind === "Folder" ? list(join(folder, name)) : []),
    ]);
  const root = typeof path !== "string" && path instanceof URL ? absolute(path) : String(path);
  if (withFileTypes) return list(root);
  return list(root).map(({ name, parentPath }) =>
    parentPath === root ? name : relative(root, join(parentPath, name)),
  );
}

export function opendirSync(path: PathLike) {
  const entries = (readdirSync(path, { withFileTypes: true }) as Dirent[]).values();
  const readSync = () => entries.next().value ?? null;
  return {
    path: String(path),
    readSync,
    read: async () => readSync(),
    closeSync() {},
    async close() {},
    async *[Symbol.asyncIterator]() {
      yield* entries;
    },
  };
}

export function mkdirSync(path: PathLike, options?: number | { recursive?: boolean; mode?: number }): void {
  const { recursive = false, mode } = typeof options === "number" ? { mode: options } : (options ?? {});
  const setsMode = mode !== undefined && !existsSync(path);
  onPath("mkdir", path, (target) => host.files.createFolder(target, recursive));
  if (setsMode) chmodSync(path, mode & 0o755);
}

export function mkdtempSync(prefix: string): string {
  const path = prefix + host.crypto.randomBytes(3).toHex();
  mkdirSync(path, 0o700);
  return path;
}

export function rmSync(path: PathLike, { recursive = false, force = false } = {}): void {
  const found = lstatSync(path, { throwIfNoEntry: !force });
  if (found?.isDirectory() && !recursive)
    throw systemError("EISDIR", "it is a directory", "rm", String(path));
  if (found) onPath("rm", path, (target) => host.files.remove(target, recursive));
}

export function unlinkSync(path: PathLike): void {
  rmSync(path);
}

export function rmdirSync(path: PathLike, { recursive = false } = {}): void {
  if (!describeFile(path, false).isDirectory())
    throw systemError("ENOTDIR", "not a directory", "rmdir", String(path));
  onPath("rmdir", path, (target) => host.files.remove(target, recursive));
}

export function renameSync(source: PathLike, target: PathLike): void {
  onPath("rename", source, (path) => host.files.rename(path, absolute(target)));
}

export function copyFileSync(source: PathLike, target: PathLike, flags = 0): void {
  const { mode } = describeFile(source, true);
  writeFileSync(target, readFileSync(source), { flag: flags & constants.COPYFILE_EXCL ? "wx" : "w", mode });
}

type CopyOptions = { recursive?: boolean; force?: boolean; filter?(source: string, target: string): boolean };

export function cpSync(source: PathLike, target: PathLike, options: CopyOptions = {}): void {
  const [from, to] = [absolute(source), absolute(target)];
  if (options.filter?.(from, to) === false) return;
  if (!describeFile(from, true).isDirectory()) {
    mkdirSync(dirname(to), { recursive: true });
    if (options.force !== false || !existsSync(to)) copyFileSync(from, to);
    return;
  }
  if (!options.recursive) throw systemError("EISDIR", "copying a directory needs `recursive`", "cp", from);
  const names = readdirSync(from) as string[];
  mkdirSync(to, { recursive: true });
  for (const name of names) cpSync(join(from, name), join(to, name), options);
}

export function realpathSync(path: PathLike): string {
  // The host would also resolve a path that doesn't exist.
  return onPath("realpath", path, (target) => host.files.stat(target, true) && host.files.realPath(target));
}
realpathSync.native = realpathSync;

export function readlinkSync(path: PathLike): string {
  return onPath("readlink", path, host.files.readLink);
}
