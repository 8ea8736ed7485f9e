/** `child_process` for `pi-tui`'s probes of the terminal, whose answers `module.ts` has given already. */

import { unavailable } from "../unavailable.ts";

export const execSync = unavailable("Probing the terminal");
