/** The module `pi-tui`, put together from its parts. */

import { defer } from "../parts.ts";
import * as basics from "./basics.ts";

// Only colours and text styles reach the terminal, and detecting more would run programs.
basics.setCapabilities({ images: null, trueColor: true, hyperlinks: false });

const withMarkdown = defer({ ...basics }, "tuiMarkdown", ["Markdown", "Marked", "renderLatex"]);

const withWidgets = defer(withMarkdown, "tuiWidgets", [
  "CancellableLoader",
  "CombinedAutocompleteProvider",
  "Editor",
  "HStack",
  "Image",
  "Input",
  "Loader",
  "MouseRegion",
  "ScrollView",
  "SelectList",
  "SettingsList",
  "TruncatedText",
  "VStack",
  "fuzzyFilter",
  "fuzzyMatch",
  "setImageTranscoder",
]);

export const piTui: typeof import("@earendil-works/pi-tui") = defer(withWidgets, "tuiTerminal", [
  "ProcessTerminal",
  "StdinBuffer",
  "TuiAltScreen",
  "TuiMainScreen",
  "formatProgramResume",
  "formatProgramResumeClear",
  "formatProgramStatus",
  "getNativeClipboard",
  "isAppleTerminalSession",
  "takeProgramResumeToken",
]);
