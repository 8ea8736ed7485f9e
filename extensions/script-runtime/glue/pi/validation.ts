/** The parts of `typebox` that check values. */

export * as compile from "typebox/compile";
export * as value from "typebox/value";
