/** `pi-tui`'s interactive components and its layouts. */

export * from "@earendil-works/pi-tui/dist/autocomplete.js";
export * from "@earendil-works/pi-tui/dist/components/cancellable-loader.js";
export * from "@earendil-works/pi-tui/dist/components/editor.js";
export * from "@earendil-works/pi-tui/dist/components/h-stack.js";
export * from "@earendil-works/pi-tui/dist/components/image.js";
export * from "@earendil-works/pi-tui/dist/components/input.js";
export * from "@earendil-works/pi-tui/dist/components/loader.js";
export * from "@earendil-works/pi-tui/dist/components/mouse-region.js";
export * from "@earendil-works/pi-tui/dist/components/scroll-view.js";
export * from "@earendil-works/pi-tui/dist/components/select-list.js";
export * from "@earendil-works/pi-tui/dist/components/settings-list.js";
export * from "@earendil-works/pi-tui/dist/components/truncated-text.js";
export * from "@earendil-works/pi-tui/dist/components/v-stack.js";
export * from "@earendil-works/pi-tui/dist/fuzzy.js";
