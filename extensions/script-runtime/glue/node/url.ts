/** `url`. */

import { withCode } from "../errors.ts";
import { resolve as resolvePath } from "./path.ts";

export function fileURLToPath(url: string | URL): string {
  // Every module asks for this, and parsing a URL is slow.
  const plain = /^file:\/\/(\/[\w@+/-]+(\.[\w@+-][\w@+/-]*)*)$/.exec(String(url));
  if (plain) return plain[1];
  const { protocol, pathname } = new URL(url);
  if (protocol !== "file:")
    throw withCode(new TypeError("The URL must be of scheme file"), "ERR_INVALID_URL_SCHEME");
  return decodeURIComponent(pathname);
}

export function pathToFileURL(path: string): URL {
  return new URL(fileHref(resolvePath(path) + (/.\/$/.test(path) ? "/" : "")));
}

/** The `file:` URL of an absolute path, as text. */
export function fileHref(path: string): string {
  return `file://${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}`;
}

export function format(url: URL): string {
  return url.href;
}

export function resolve(base: string, target: string): string {
  return new URL(target, base).href;
}

/** The older API's view of a URL, which may be a bare path. */
export function parse(text: string, parsesQuery = false) {
  const isWhole = URL.canParse(text);
  const url = new URL(text, "file:");
  const { protocol, host, hostname, port, pathname, search, hash, href } = url;
  const origin = isWhole ? { protocol, host, hostname, port: port || null } : {};
  const query = parsesQuery ? Object.fromEntries(url.searchParams) : search.slice(1) || null;
  return {
    ...origin,
    pathname,
    search: search || null,
    hash: hash || null,
    query,
    path: pathname + search,
    href: isWhole ? href : text,
  };
}
