/** The parts of `pi-tui` that drive a terminal. They link, though a script has none to give them. */

export * from "@earendil-works/pi-tui/dist/native-platform.js";
export * from "@earendil-works/pi-tui/dist/program-resume.js";
export * from "@earendil-works/pi-tui/dist/program-status.js";
export * from "@earendil-works/pi-tui/dist/stdin-buffer.js";
export * from "@earendil-works/pi-tui/dist/terminal.js";
export * from "@earendil-works/pi-tui/dist/tui-alt-screen.js";
export * from "@earendil-works/pi-tui/dist/tui-main-screen.js";
