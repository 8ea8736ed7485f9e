use std::io::Read;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::TuiMode;
use crate::terminal::{EXPENDABLE_THREAD, Terminal};

const IS_CHILD: &str = "PI_TUI_TEST_PANIC";

/// The product has no way to panic on request, so the test runs itself on a pseudo-terminal.
#[test]
fn a_panic_on_another_thread_restores_the_terminal_and_ends_the_process() {
    if std::env::var_os(IS_CHILD).is_some() {
        let _terminal = Terminal::open(TuiMode::Fullscreen).unwrap();
        for name in [EXPENDABLE_THREAD, "worker"] {
            let thread =
                std::thread::Builder::new().name(name.into()).spawn(move || panic!("a fault in {name}"));
            thread.unwrap().join().ok();
        }
        return;
    }
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "a_panic_on_another_thread"]);
    command.env(IS_CHILD, "1");
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);
    let mut output = String::new();
    pty.master.try_clone_reader().unwrap().read_to_string(&mut output).unwrap();

    assert_eq!(child.wait().unwrap().exit_code(), 101, "{output}");
    let (before, after) = output.split_once("\x1b[?1049l").unwrap();
    assert!(before.contains("\x1b[<u") && !before.contains("a fault"), "{output:?}");
    assert!(after.contains("a fault in worker\r\n"), "{output:?}");
}
