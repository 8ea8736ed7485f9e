//! Tiny windows, hostile text, signals and idling.

use pi_tests::{Reply, Signal, Terminal, World, assert_contains, assert_lacks, eventually, json, key};

use crate::*;

#[track_caller]
fn assert_restored(terminal: &Terminal) {
    let (screen, raw) = (terminal.screen(), terminal.raw());
    assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    for (on, off) in [("\x1b[>5u", "\x1b[<u"), ("\x1b[>4;2m", "\x1b[>4;0m"), ("\x1b[?7l", "\x1b[?7h")] {
        assert_eq!(raw.matches(on).count(), raw.matches(off).count(), "{on:?}");
    }
    let flags = format!("{:?}", terminal.pty().get_termios().unwrap().local_flags);
    assert!(flags.contains("ECHO |") && flags.contains("ICANON"), "{flags}");
}

#[test]
fn any_window_size_is_survived_and_all_is_redrawn() {
    for mode in BOTH_MODES {
        let world = echoing();
        let terminal = open(world.pi(["--tui-mode", mode]));
        exchange(&terminal, "漢字 😀");
        terminal.send("漢字");
        for (columns, rows) in [(20, 10), (3, 5), (2, 3), (1, 30), (100, 1), (1, 1)] {
            let frames = || terminal.raw().matches("\x1b[?2026l").count();
            let before = frames();
            terminal.resize(columns, rows);
            eventually("a new frame", || frames() > before);
            terminal.send(format!("{}{}", key::ctrl('l'), key::DOWN));
            terminal.send(key::ESCAPE);
        }
        terminal.resize(100, 30);
        terminal.wait_for("Heard 1: 漢字 😀");
        wait_for_editor(&terminal, "漢字");
    }
}

#[test]
fn escape_sequences_from_the_model_and_tools_are_inert() {
    let hostile = "a\x1b]2;taken\x07b\x1b[2J\x1b]52;c;eA==\x07\u{9b}2J";
    for mode in BOTH_MODES {
        let calls = Reply::thinking(hostile)
            .and_call("read", json!({"path": "hostile.txt"}))
            .and_call("bash", json!({"command": format!("cat hostile.txt # {hostile}")}))
            .and_call("write", json!({"path": "\x1b]2;taken\x07.txt", "content": hostile}));
        let world = World::scripted([
            calls,
            Reply::text("x\x1b]2;ta").and_text("ken\x07 ").and_text(hostile).and_text(" Done."),
        ]);
        world.write("hostile.txt", hostile);
        let mut terminal = open(world.pi(["--tui-mode", mode, "Go"]));
        settle(&terminal, "Done.");
        terminal.send(format!("{}{}", key::ctrl('o'), key::ctrl('d')));
        assert_eq!(terminal.wait_for_exit(), Some(0));
        for sequence in ["\x1b]2;ta", "\x1b]52", "\u{9b}"] {
            assert_lacks!(terminal.raw(), sequence);
        }
    }
}

#[test]
fn quitting_and_every_fatal_signal_restore_the_terminal() {
    for mode in BOTH_MODES {
        let world = echoing();
        let endings = [(Signal::TERM, 143), (Signal::INT, 130), (Signal::HUP, 129), (Signal::QUIT, 131)];
        for (signal, code) in endings {
            let mut terminal = open(world.pi(["--tui-mode", mode]));
            terminal.signal(signal);
            assert_eq!(terminal.wait_for_exit(), Some(code));
            assert_restored(&terminal);
        }
        for keys in ["/quit\r", "\x04", "text\x03\x03"] {
            let mut terminal = open(world.pi(["--tui-mode", mode]));
            terminal.send(keys);
            assert_eq!(terminal.wait_for_exit(), Some(0));
            assert_restored(&terminal);
        }
    }
}

#[test]
fn a_signal_at_any_moment_of_the_start_leaves_nothing_behind() {
    let world = echoing();
    for delay in (0..60).step_by(3) {
        let mut terminal = world.pi([""; 0]).terminal();
        std::thread::sleep(std::time::Duration::from_millis(delay));
        terminal.signal(Signal::TERM);
        terminal.wait_for_exit();
        assert_restored(&terminal);
    }
}

#[test]
fn suspending_by_key_or_signal_hands_the_terminal_to_the_shell_and_back() {
    for by_key in [true, false] {
        let world = echoing();
        let terminal =
            world.program("sh").arg("-i").env("PS1", "shell> ").env("PI", pi_tests::binary()).terminal();
        terminal.submit("\"$PI\"");
        terminal.wait_for("scripted/");
        terminal.send("draft");
        wait_for_editor(&terminal, "draft");
        if by_key {
            terminal.send(key::ctrl('z'));
        } else {
            let job = terminal.pty().process_group_leader().and_then(rustix::process::Pid::from_raw).unwrap();
            rustix::process::kill_process(job, Signal::TSTP).unwrap();
        }
        terminal.wait_for("Stopped");
        assert_restored(&terminal);
        terminal.submit("fg");
        wait_for_editor(&terminal, "draft");
        terminal.send(key::ENTER);
        settle(&terminal, "Heard 1: draft");
    }
}

#[test]
fn suspending_with_no_shell_to_go_back_to_does_nothing() {
    let world = echoing();
    let terminal = start(&world);
    let takeovers = || terminal.raw().matches("\x1b[?1049h").count();
    terminal.signal(Signal::TSTP);
    eventually("the terminal to be taken again", || takeovers() == 2);
    terminal.send(key::ctrl('z'));
    eventually("the same after the key", || takeovers() == 3);
    exchange(&terminal, "still here");
}

#[cfg(target_os = "linux")]
#[test]
fn closing_the_terminal_ends_the_process_and_its_command() {
    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    let world = World::scripted([Reply::call(
        "bash",
        json!({"command": "echo $$ > pid.tmp; mv pid.tmp pid; sleep 600"}),
    )]);
    let plain = world.pi(["Go"]).command();
    let mut command = CommandBuilder::new(plain.get_program());
    command.args(plain.get_args());
    command.cwd(world.project());
    command.env_clear();
    plain.get_envs().for_each(|(name, value)| command.env(name, value.unwrap_or_default()));
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut child = pty.slave.spawn_command(command).unwrap();
    eventually("the command to start", || world.exists("pid"));
    drop(pty);
    eventually("pi to end", || child.try_wait().unwrap().is_some());
    let status = format!("/proc/{}/status", world.read("pid").trim());
    eventually("the command to end", || {
        std::fs::read_to_string(&status).ok().is_none_or(|status| status.contains("zombie"))
    });
}

#[cfg(target_os = "linux")]
#[test]
fn no_thread_wakes_while_idle() {
    let world = echoing();
    let terminal = start(&world);
    assert_contains!(exchange(&terminal, "Hello"), "Heard 1");
    let switches = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", terminal.id())).unwrap().flatten();
        let statuses: String =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok()).collect();
        statuses.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    eventually("two seconds without a wake-up", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(2));
        switches() == before
    });
}
