/** What the parts of `fs` share: paths, errors and descriptions of files. */

import { type FileKind, type HostError, host, type Metadata } from "../host.ts";
import { resolve } from "./path.ts";
import { fileURLToPath } from "./url.ts";

export type PathLike = string | URL | Buffer;
export type Options<T = object> = string | null | undefined | (T & { encoding?: string | null });

export const constants = {
  ...{ F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 },
  ...{ O_RDONLY: 0, O_WRONLY: 1, O_RDWR: 2, O_CREAT: 64, O_EXCL: 128, O_TRUNC: 512, O_APPEND: 1024 },
  ...{ O_NONBLOCK: 2048, O_DIRECTORY: 65536, O_NOFOLLOW: 131072 },
  ...{ S_IFMT: 0o170000, S_IFREG: 0o100000, S_IFDIR: 0o40000, S_IFLNK: 0o120000 },
};

export function optionsOf<T extends object>(options: Options<T>): Partial<T> & { encoding?: string | null } {
  return (typeof options === "string" ? { encoding: options } : (options ?? {})) as Partial<T>;
}

export function absolute(path: PathLike): string {
  if (typeof path !== "string" && path instanceof URL) return fileURLToPath(path);
  if (typeof path === "string" || path instanceof Uint8Array) return resolve(path.toString());
  throw Object.assign(new TypeError(`A path must be a string, not ${typeof path}`), {
    code: "ERR_INVALID_ARG_TYPE",
  });
}

export function systemError(
  code: string,
  cause: string,
  syscall: string,
  path: string,
): NodeJS.ErrnoException {
  return Object.assign(new Error(`${code}: ${cause}, ${syscall} '${path}'`), { code, syscall, path });
}

/** The code that Node would give for a failure of the host's. */
export function codeOf({ kind, code }: HostError): string {
  return code ?? (kind === "Denied" ? "EACCES" : kind === "NotFound" ? "ENOENT" : "EIO");
}

/** Runs a host call on a path, and gives its failure the shape of Node's. */
export function onPath<T>(syscall: string, path: PathLike, action: (path: string) => T): T {
  const target = absolute(path);
  try {
    return action(target);
  } catch (error) {
    if (!(error as HostError).kind) throw error;
    const code = codeOf(error as HostError);
    const cause = code === "ENOENT" ? "no such file or directory" : (error as Error).message;
    throw systemError(code, cause, syscall, String(path));
  }
}

/** Gives `undefined` where the action fails with this code. */
export function unless<T>(code: string, action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === code) return undefined;
    throw error;
  }
}

class Kind {
  readonly #kind: FileKind;

  constructor(kind: FileKind) {
    this.#kind = kind;
  }

  isFile(): boolean {
    return this.#kind === "File";
  }

  isDirectory(): boolean {
    return this.#kind === "Folder";
  }

  isSymbolicLink(): boolean {
    return this.#kind === "Link";
  }
}

// The host doesn't tell special files apart.
for (const name of ["isFIFO", "isSocket", "isBlockDevice", "isCharacterDevice"]) {
  Object.defineProperty(Kind.prototype, name, { value: () => false });
}

export class Dirent extends Kind {
  readonly path: string;

  constructor(
    kind: FileKind,
    readonly name: string,
    readonly parentPath: string,
  ) {
    super(kind);
    this.path = parentPath;
  }
}

const TYPE_BITS = { File: constants.S_IFREG, Folder: constants.S_IFDIR, Link: constants.S_IFLNK, Other: 0 };

export class Stats extends Kind {
  readonly size: number;
  readonly mode: number;
  readonly mtimeMs: number;

  /** The host keeps one time for a file, which stands for all four. */
  constructor({ kind, size, mode, modified }: Metadata) {
    super(kind);
    this.size = size;
    this.mode = TYPE_BITS[kind] | mode;
    this.mtimeMs = modified;
    for (const time of ["atime", "mtime", "ctime", "birthtime"]) {
      Object.assign(this, { [time]: new Date(modified), [`${time}Ms`]: modified });
    }
    Object.assign(this, { dev: 0, ino: 0, nlink: 1, uid: 0, gid: 0 });
  }
}

export function describeFile(path: PathLike, follows: boolean): Stats {
  return new Stats(onPath(follows ? "stat" : "lstat", path, (target) => host.files.stat(target, follows)));
}
