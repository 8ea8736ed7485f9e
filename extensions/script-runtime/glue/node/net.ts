/** The parts of `net` that open no socket. */

export function isIPv4(text: string): boolean {
  const parts = String(text).split(".");
  return parts.length === 4 && parts.every((part) => /^(0|[1-9]\d{0,2})$/.test(part) && Number(part) < 256);
}

export function isIPv6(text: string): boolean {
  return /^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`);
}

export function isIP(text: string): number {
  return isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0;
}

/** An address as a number. IPv4 takes its place within IPv6. */
function numberOf(address: string): bigint {
  const [head, tail = ""] = new URL(`http://[${isIPv4(address) ? "::ffff:" : ""}${address}]`).hostname
    .slice(1, -1)
    .split("::");
  const digits = (groups: string) =>
    groups.replace(/[\da-f]+:?/g, (group) => group.replace(":", "").padStart(4, "0"));
  return BigInt(`0x${digits(head).padEnd(32 - digits(tail).length, "0")}${digits(tail)}`);
}

export class BlockList {
  readonly #ranges: [bigint, bigint][] = [];

  addAddress(address: string): void {
    this.addRange(address, address);
  }

  addRange(first: string, last: string): void {
    this.#ranges.push([numberOf(first), numberOf(last)]);
  }

  addSubnet(network: string, prefix: number): void {
    const free = (1n << BigInt((isIPv4(network) ? 32 : 128) - prefix)) - 1n;
    this.#ranges.push([numberOf(network) & ~free, numberOf(network) | free]);
  }

  check(address: string): boolean {
    const number = isIP(address) ? numberOf(address) : -1n;
    return this.#ranges.some(([first, last]) => first <= number && number <= last);
  }
}
