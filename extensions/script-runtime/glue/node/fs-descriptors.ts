/** File descriptors. The host knows only paths, so a descriptor is a path and a position. */

import { host } from "../host.ts";
import { type Binary, bytesOf, concat } from "../web/text.ts";
import { toBuffer } from "./buffer.ts";
import {
  absolute,
  constants,
  describeFile,
  onPath,
  type PathLike,
  type Stats,
  systemError,
  unless,
} from "./fs-core.ts";
import { process } from "./process.ts";

const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW } = constants;
const NOTHING = new Uint8Array();

const open = new Map<number, { path: string; position: number; appends: boolean }>();
let lastDescriptor = 2;

function descriptor(fd: number) {
  const file = open.get(fd);
  if (!file) throw systemError("EBADF", "bad file descriptor", "fstat", String(fd));
  return file;
}

export function pathOf(file: PathLike | number): PathLike {
  return typeof file === "number" ? descriptor(file).path : file;
}

function flagBits(flags: string | number): number {
  if (typeof flags === "number") return flags;
  const bits: Record<string, number> = {
    w: O_WRONLY | O_CREAT | O_TRUNC,
    a: O_WRONLY | O_CREAT | O_APPEND,
    x: O_EXCL,
    "+": O_RDWR,
  };
  return [...flags].reduce((all, letter) => all | (bits[letter] ?? 0), 0);
}

export function openSync(path: PathLike, flags: string | number = "r", mode?: number | string): number {
  const bits = flagBits(flags ?? "r");
  if (bits & O_NOFOLLOW && unless("ENOENT", () => describeFile(path, false))?.isSymbolicLink()) {
    throw systemError("ELOOP", "the path is a link", "open", String(path));
  }
  const create = () => {
    onPath("open", path, (target) => host.files.write(target, NOTHING, "CreateNew"));
    // While it is empty, so that a secret is never readable by others.
    if (mode !== undefined) chmodSync(path, modeBits(mode) & ~process.umask());
    return true;
  };
  const isNew = bits & O_CREAT && (bits & O_EXCL ? create() : unless("EEXIST", create));
  if (!isNew) {
    onPath("open", path, (target) =>
      bits & O_TRUNC ? host.files.write(target, NOTHING, "Replace") : host.files.stat(target, true),
    );
  }
  open.set(++lastDescriptor, { path: absolute(path), position: 0, appends: Boolean(bits & O_APPEND) });
  return lastDescriptor;
}

export function closeSync(fd: number): void {
  descriptor(fd);
  open.delete(fd);
}

type Place = number | bigint | null;
type Range = { offset?: number; length?: number; position?: Place };

const isPlace = (position?: Place): boolean => position !== null && position !== undefined && position >= 0;

export function readSync(
  fd: number,
  target: Binary,
  start?: number | Range,
  length?: number,
  position?: Place,
): number {
  const range = typeof start === "object" && start ? start : { offset: start, length, position };
  const file = descriptor(fd);
  const room = bytesOf(target).subarray(range.offset ?? 0);
  const from = isPlace(range.position) ? Number(range.position) : file.position;
  const bytes = onPath("read", file.path, (path) => host.files.read(path, from, range.length ?? room.length));
  room.set(bytes);
  if (!isPlace(range.position)) file.position += bytes.length;
  return bytes.length;
}

export function writeSync(
  fd: number,
  data: string | Binary,
  second?: number,
  third?: number | string,
  fourth?: Place,
): number {
  const isText = typeof data === "string";
  const bytes = isText
    ? toBuffer(data, third as string)
    : toBuffer(data)
        .subarray(second ?? 0)
        .subarray(0, (third as number) ?? undefined);
  if (fd === 1 || fd === 2) {
    (fd === 1 ? process.stdout : process.stderr).write(bytes);
    return bytes.length;
  }
  const file = descriptor(fd);
  const position = isText ? second : fourth;
  const at = isPlace(position) ? Number(position) : file.position;
  onPath("write", file.path, (path) => host.files.write(path, bytes, file.appends ? "Append" : { At: at }));
  if (!isPlace(position)) file.position += bytes.length;
  return bytes.length;
}

export function fstatSync(fd: number): Stats {
  return describeFile(pathOf(fd), true);
}

/** Every write has reached the host by the time it returns. */
export function fsyncSync(fd: number): void {
  descriptor(fd);
}

export function truncateSync(file: PathLike | number, length = 0): void {
  onPath("truncate", pathOf(file), (path) => {
    const kept = host.files.read(path, 0, length);
    host.files.write(path, concat([kept, new Uint8Array(length - kept.length)]), "Replace");
  });
}

const modeBits = (mode: number | string): number =>
  typeof mode === "string" ? Number.parseInt(mode, 8) : mode;

export function chmodSync(file: PathLike | number, mode: number | string): void {
  onPath("chmod", pathOf(file), (path) => host.files.setMode(path, modeBits(mode) & 0o7777));
}

export function utimesSync(
  file: PathLike | number,
  _accessed: unknown,
  modified: Date | number | string,
): void {
  const milliseconds = modified instanceof Date ? modified.getTime() : Math.round(Number(modified) * 1000);
  onPath("utime", pathOf(file), (path) => host.files.setModified(path, milliseconds));
}

export {
  chmodSync as fchmodSync,
  fsyncSync as fdatasyncSync,
  truncateSync as ftruncateSync,
  utimesSync as futimesSync,
};
