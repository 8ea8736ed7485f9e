//! The two ways to put the transcript on a terminal.

mod scrollback;
mod search;
mod selection;
mod viewport;

pub use scrollback::Scrollback;
pub use search::Search;
pub use viewport::{Click, DOUBLE_CLICK, Viewport};
