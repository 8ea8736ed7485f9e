//! What must hold for any input to the bundled packages' parsers, built natively over the SDK's fake host. Each
//! module is one fuzz target, whose `check` panics if a property fails.

pub mod kiro;
pub mod shell;

#[doc(hidden)]
#[path = "../../../../packages/defender/src/shell/mod.rs"]
pub mod defender;
#[doc(hidden)]
#[path = "../../../../packages/kiro/src/frames.rs"]
pub mod frames;
#[doc(hidden)]
#[path = "../../../../extensions/skill-visibility/src/front_matter.rs"]
pub mod front_matter;
#[doc(hidden)]
#[path = "../../../../packages/kiro/src/sqlite.rs"]
pub mod sqlite;
#[doc(hidden)]
#[path = "../../../../packages/mcp-adapter/src/variables.rs"]
pub mod variables;
