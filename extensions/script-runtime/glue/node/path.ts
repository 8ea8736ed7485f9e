/** `path`, with POSIX rules. */

import portable from "path-browserify";

export const {
  basename,
  delimiter,
  dirname,
  extname,
  format,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
  sep,
} = portable;

export const toNamespacedPath = (path: string): string => path;

/** Only the question that portable code asks of Windows paths on every system. */
export const win32 = {
  sep: "\\",
  delimiter: ";",
  isAbsolute: (path: string) => /^([A-Za-z]:)?[\\/]/.test(path),
  basename: (path: string, suffix?: string) => basename(path.replaceAll("\\", "/"), suffix),
};

export const posix = portable;
