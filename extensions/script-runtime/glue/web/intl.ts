/** The common parts of `Intl`, in US English whatever locale is asked for. */

import { host } from "../host.ts";

type Locales = Intl.LocalesArgument;

class Segmenter {
  readonly #granularity: string;

  constructor(_?: Locales, options?: Intl.SegmenterOptions) {
    this.#granularity = options?.granularity ?? "grapheme";
  }

  segment(text: string) {
    const input = String(text);
    let end = 0;
    const segments = host.text.segment(this.#granularity, input).map(({ length }) => {
      const index = end;
      end += length;
      const segment = input.slice(index, end);
      const isWordLike = this.#granularity === "word" ? /[\p{L}\p{N}]/u.test(segment) : undefined;
      return { segment, index, input, isWordLike };
    });
    return {
      [Symbol.iterator]: () => segments.values(),
      containing: (at = 0) =>
        segments.find(({ index, segment }) => at >= index && at < index + segment.length),
    };
  }
}

function formatNumber(value: number, options: Intl.NumberFormatOptions = {}): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value < 0 ? "-∞" : "∞";
  const { style, notation, currency } = options;
  let amount = Math.abs(style === "percent" ? value * 100 : value);
  const scale = notation === "compact" ? Math.max(0, Math.min(4, Math.floor(Math.log10(amount) / 3))) : 0;
  amount /= 1000 ** scale;
  const usual =
    notation === "compact" ? Number(amount < 10) : style === "currency" ? 2 : style === "percent" ? 0 : 3;
  const least = options.minimumFractionDigits ?? (style === "currency" && !scale ? 2 : 0);
  const most = options.maximumFractionDigits ?? Math.max(usual, least);
  const [whole, digits = ""] = amount.toFixed(most).split(".");
  const fraction = digits.replace(/0+$/, "").padEnd(Math.min(least, most), "0");
  const grouped = options.useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",");
  const prefix =
    style === "currency" ? ({ USD: "$", EUR: "€", GBP: "£" }[currency ?? ""] ?? `${currency}\u00a0`) : "";
  const suffix = ["", "K", "M", "B", "T"][scale] + (style === "percent" ? "%" : "");
  return `${value < 0 ? "-" : ""}${prefix}${grouped}${fraction && "."}${fraction}${suffix}`;
}

const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const DATE: Intl.DateTimeFormatOptions = { year: "numeric", month: "numeric", day: "numeric" };
const TIME: Intl.DateTimeFormatOptions = { hour: "numeric", minute: "numeric", second: "numeric" };

function formatDate(value: Date | number, given: Intl.DateTimeFormatOptions = {}, usual = DATE): string {
  if (Number.isNaN(Number(value))) return "Invalid Date";
  const options = { ...given };
  if (given.dateStyle) Object.assign(options, DATE, given.dateStyle === "short" ? {} : { month: "short" });
  if (given.timeStyle) Object.assign(options, TIME, given.timeStyle === "short" ? { second: undefined } : {});
  if (!["weekday", ...Object.keys({ ...DATE, ...TIME })].some((field) => field in options))
    Object.assign(options, usual);
  const offset = options.timeZone === "UTC" ? 0 : new Date(value).getTimezoneOffset();
  const date = new Date(Number(value) - offset * 60_000);
  const named = (name: string, width: string) => (width === "long" ? name : name.slice(0, 3));
  const number = (part: number, width?: string) =>
    width && (width === "2-digit" ? `0${part}`.slice(-2) : String(part));
  const join = (separator: string, ...parts: (string | undefined)[]) => parts.filter(Boolean).join(separator);

  const day = number(date.getUTCDate(), options.day);
  const year = number(date.getUTCFullYear(), options.year);
  const calendar = /long|short|narrow/.test(options.month ?? "")
    ? join(day ? ", " : " ", join(" ", named(MONTHS[date.getUTCMonth()], options.month ?? ""), day), year)
    : join("/", number(date.getUTCMonth() + 1, options.month), day, year);
  const hours = date.getUTCHours();
  const isTwelve = options.hour12 ?? !/h2/.test(options.hourCycle ?? "");
  const clock = join(
    ":",
    isTwelve ? number(hours % 12 || 12, options.hour) : number(hours, options.hour && "2-digit"),
    number(date.getUTCMinutes(), options.minute && "2-digit"),
    number(date.getUTCSeconds(), options.second && "2-digit"),
  );
  const time = join(" ", clock, options.hour && isTwelve ? (hours < 12 ? "AM" : "PM") : undefined);
  return join(", ", options.weekday && named(DAYS[date.getUTCDay()], options.weekday), calendar, time);
}

/** Letters before case and accents, as a dictionary sorts. */
function compareText(left: string, right: string, options: Intl.CollatorOptions = {}): number {
  const key = (text: string) => {
    const letters = text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
    return options.numeric ? letters.replace(/\d+/g, (digits) => digits.padStart(24, "0")) : letters;
  };
  const order = (a: string, b: string) => Number(a > b) - Number(a < b);
  if (options.sensitivity === "base") return order(key(left), key(right));
  const accents = order(key(left), key(right)) || order(left.toLowerCase(), right.toLowerCase());
  return options.sensitivity === "accent" ? accents : accents || order(right, left);
}

/** A constructor that, like those of `Intl`, also works without `new`. */
function service<Options>(methods: (options?: Options) => object) {
  // biome-ignore lint/complexity/useArrowFunction: an arrow function is no constructor
  return function (_?: Locales, options?: Options) {
    return {
      resolvedOptions: () => ({ locale: "en-US", timeZone: timeZone(), ...options }),
      ...methods(options),
    };
  };
}

function timeZone(): string {
  const hoursBehind = Math.round(new Date().getTimezoneOffset() / 60);
  return (
    host.quietVariables.TZ ??
    (hoursBehind === 0 ? "UTC" : `Etc/GMT${hoursBehind > 0 ? "+" : ""}${hoursBehind}`)
  );
}

export const intl = {
  Segmenter,
  NumberFormat: service<Intl.NumberFormatOptions>((options) => ({
    format: (value: number) => formatNumber(Number(value), options),
  })),
  DateTimeFormat: service<Intl.DateTimeFormatOptions>((options) => ({
    format: (value: Date | number = Date.now()) => formatDate(value, options),
  })),
  Collator: service<Intl.CollatorOptions>((options) => ({
    compare: (left: string, right: string) => compareText(String(left), String(right), options),
  })),
};

/** Replaces QuickJS's locale methods, which ignore their options. */
export function installLocaleMethods(): void {
  const dateMethod = (usual: Intl.DateTimeFormatOptions) =>
    function (this: Date, _?: Locales, options?: Intl.DateTimeFormatOptions) {
      return formatDate(this, options, usual);
    };
  Date.prototype.toLocaleString = dateMethod({ ...DATE, ...TIME });
  Date.prototype.toLocaleDateString = dateMethod(DATE);
  Date.prototype.toLocaleTimeString = dateMethod(TIME);
  Number.prototype.toLocaleString = function (this: number, _?: Locales, options?: Intl.NumberFormatOptions) {
    return formatNumber(Number(this), options);
  };
  String.prototype.localeCompare = function (
    this: string,
    other: string,
    _?: Locales,
    options?: Intl.CollatorOptions,
  ) {
    return compareText(String(this), String(other), options);
  };
}
