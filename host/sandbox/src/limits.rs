//! What one extension may consume. `docs/security.md` lists these for users.

use std::time::Duration;

const MIB: usize = 1 << 20;

/// The size of a component's file.
pub const COMPONENT_BYTES: u64 = 256 << 20;
/// The memory of one instance.
pub const MEMORY_BYTES: usize = 512 * MIB;
/// The entries of one instance's tables.
pub const TABLE_ELEMENTS: usize = 1_000_000;
/// The native stack of one call. Script runtimes need about 16 times their own limit.
pub const STACK_BYTES: usize = 8 * MIB;

/// Computing without a pause, in a hook, an event or the background.
pub const HOOK_CPU: Duration = Duration::from_secs(4);
/// Computing without a pause, in a tool, a command or a provider.
pub const WORK_CPU: Duration = Duration::from_secs(10);
/// Computing without a pause while starting, describing itself or preparing a snapshot.
pub const START_CPU: Duration = Duration::from_secs(20);
/// How long a hook may take, apart from waiting for the user, a process, a server or a model.
pub const HOOK_TIME: Duration = Duration::from_secs(30);
/// The same while other work in the extension is in such a wait.
pub const HOOK_TIME_BESIDE_A_WAIT: Duration = Duration::from_secs(300);
/// How long a cancelled tool may take to return.
pub const CANCEL_GRACE: Duration = Duration::from_secs(2);

/// Calls and events that are running or queued.
pub const PENDING_CALLS: usize = 16_384;
/// Waits that are pending, and handles of the component model's own.
pub const PENDING_WAITS: usize = 50_000;
/// Open responses, processes, views, agents and locks; and, apart from those, open WASI handles.
pub const HANDLES: usize = 512;
/// Dialogs, HTTP requests, tool calls and writes to processes that are waiting at once.
pub const REQUESTS: usize = 256;
/// Processes that run at once.
pub const PROCESSES: usize = 64;
/// Offers, those of the description included.
pub const OFFERS: usize = 8_192;
/// Statuses and widgets; alarms; items of work: this many of each.
pub const NAMED_ITEMS: usize = 256;

/// Messages to the host each second, past which the sender waits. A KiB of text counts as one more.
pub const MESSAGES_PER_SECOND: u32 = 10_000;
/// Changes to the screen each second, past which they are merged.
pub const REDRAWS_PER_SECOND: u32 = 60;
/// The text of one notice, slot or view.
pub const UI_TEXT_BYTES: usize = MIB;
/// What one instance may print and log.
pub const OUTPUT_BYTES: usize = MIB;
/// One read of a file.
pub const READ_BYTES: u64 = 128 << 20;
/// The output of a process that is run to its end.
pub const PROCESS_OUTPUT_BYTES: usize = 64 * MIB;
/// Redirects that one request follows.
pub const REDIRECTS: usize = 10;

/// Why an instance was ended by pi rather than by a trap of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Exceeded {
    #[error("it computed for {} s without a pause, and was stopped", .0.as_secs())]
    Cpu(Duration),
    #[error("it passed its memory limit of {} MiB, and was stopped", MEMORY_BYTES / MIB)]
    Memory,
    #[error("it passed its limit of {TABLE_ELEMENTS} table entries, and was stopped")]
    Tables,
    #[error("it gave no answer within {} s, and was stopped", HOOK_TIME.as_secs())]
    Time,
    #[error("it ignored a cancellation for {} s, and was stopped", CANCEL_GRACE.as_secs())]
    Cancellation,
}
