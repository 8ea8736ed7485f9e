/** What most scripts that draw take from `pi-tui`. Its index would bring all the rest into the snapshot. */

export * from "@earendil-works/pi-tui/dist/colors.js";
export * from "@earendil-works/pi-tui/dist/components/box.js";
export * from "@earendil-works/pi-tui/dist/components/spacer.js";
export * from "@earendil-works/pi-tui/dist/components/text.js";
export * from "@earendil-works/pi-tui/dist/keybindings.js";
export * from "@earendil-works/pi-tui/dist/keys.js";
export * from "@earendil-works/pi-tui/dist/oklab.js";
export * from "@earendil-works/pi-tui/dist/terminal-colors.js";
export * from "@earendil-works/pi-tui/dist/terminal-image.js";
export * from "@earendil-works/pi-tui/dist/tui.js";
export * from "@earendil-works/pi-tui/dist/utils.js";
