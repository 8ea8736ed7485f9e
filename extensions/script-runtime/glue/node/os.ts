/** `os`, as far as the host tells. */

import { facts, host } from "../host.ts";
import { process } from "./process.ts";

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

// The sandbox doesn't describe the machine, and these are too common at load to fail.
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
