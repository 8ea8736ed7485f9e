/** The whole of `typebox`'s main module. */

export * as typebox from "typebox";
