/** The functions of `util` that turn values into text. */

export { format, formatWithOptions, inspect, stripVTControlCharacters } from "node-inspect-extracted";
