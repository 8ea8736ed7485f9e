/** `pi-tui`'s Markdown. */

export * from "@earendil-works/pi-tui/dist/components/markdown.js";
export * from "@earendil-works/pi-tui/dist/latex.js";
export { Marked } from "marked";
