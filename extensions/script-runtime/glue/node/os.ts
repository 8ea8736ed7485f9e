/** `os`, as far as the host tells. */

import { facts, host } from "../host.ts";
import { process } from "./process.ts";

const MEMORY_LIMIT = 512 * 1024 * 1024;

export const EOL = "\n";
export const devNull = "/dev/null";
export const homedir = (): string => facts.home;
/** The extension's own temporary folder, which needs no grant. */
export const tmpdir = (): string => facts.temp_folder;
export const platform = (): string => process.platform;
export const arch = (): string => process.arch;
export const machine = (): string => facts.arch;
export const type = (): string => (facts.os === "macos" ? "Darwin" : "Linux");
export const endianness = (): string => "LE";

// These describe the sandbox, which is all that a script may know of the machine.
export const uptime = (): number => process.uptime();
export const totalmem = (): number => MEMORY_LIMIT;
export const freemem = (): number => MEMORY_LIMIT - host.instance.memory();
export const loadavg = (): number[] => [0, 0, 0];
export const version = (): string => "";
export const hostname = (): string => "localhost";
export const release = (): string => "";
export const cpus = (): unknown[] => [];
export const availableParallelism = (): number => 1;
export const networkInterfaces = (): object => ({});

export function userInfo() {
  const { USER = "", SHELL = null } = host.quietVariables;
  return { username: USER, homedir: facts.home, shell: SHELL, uid: -1, gid: -1 };
}

export const constants = {
  signals: {
    SIGHUP: 1,
    SIGINT: 2,
    SIGQUIT: 3,
    SIGABRT: 6,
    SIGKILL: 9,
    SIGSEGV: 11,
    SIGPIPE: 13,
    SIGTERM: 15,
  },
  errno: {},
};
