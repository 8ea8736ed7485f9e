//! The footer over time, on a fake host that makes no real request.

use std::cell::Cell;
use std::rc::Rc;

use pi_sdk::prelude::*;
use pi_sdk::testing::{FakeHost, FakeResponse};

const MINUTE: Duration = Duration::from_secs(60);

fn claude() -> FakeResponse {
    let reply = json!({
        "five_hour": {"utilization": 38, "resets_at": "2027-01-01T02:05:00+00:00"},
        "seven_day": {"utilization": 12, "resets_at": "2027-01-05T03:00:00Z"},
    });
    FakeResponse::new(200, reply)
}

fn host(answer: impl Fn(&http::Request) -> FakeResponse + 'static) -> FakeHost {
    let host = FakeHost::new(crate::setup);
    host.on_http(move |request| Ok(answer(request)));
    let login = |provider: &str| model::Login {
        provider: provider.into(),
        kind: "oauth".into(),
        ..Default::default()
    };
    host.scene().logins = vec![login("anthropic"), login("openai-codex")];
    select(&host, "anthropic");
    host
}

fn select(host: &FakeHost, provider: &str) {
    host.scene().model = Some(model::Model { provider: provider.into(), ..Default::default() });
    host.emit(event::ModelSelect::default()).unwrap();
}

fn started(host: FakeHost) -> FakeHost {
    host.emit(event::UiStart::default()).unwrap();
    host
}

fn status(host: &FakeHost) -> String {
    host.scene().statuses.get("usage-bars").map(|line| text::plain(line)).unwrap_or_default()
}

#[test]
fn countdowns_run_between_polls() {
    let host = started(host(|_| claude()));
    assert_eq!(status(&host), "Claude S ███░░░░░ 38% ⟳ 2h 5m W █░░░░░░░ 12% ⟳ 4d 3h");
    let figures =
        json!({"session": 38.0, "weekly": 12.0, "sessionResetsIn": "2h 5m", "weeklyResetsIn": "4d 3h"});
    assert_eq!(host.scene().bus, [("usage:update".to_owned(), figures)]);
    host.advance(MINUTE);
    assert!(status(&host).contains("2h 4m"));
    assert_eq!(host.scene().requests.len(), 1);
    host.advance(MINUTE);
    assert_eq!(host.scene().requests.len(), 2);
}

#[test]
fn a_narrow_terminal_loses_countdowns_and_then_bars() {
    let host = started(host(|_| claude()));
    for (width, expected) in [(40, "Claude S ███░░░░░ 38% W █░░░░░░░ 12%"), (20, "Claude S 38% W 12%")]
    {
        host.scene().size = Some(ui::Size { width, height: 24 });
        host.emit(event::Resize::default()).unwrap();
        assert_eq!(status(&host), expected);
    }
}

#[test]
fn a_missing_window_is_left_out_and_a_half_is_half_a_percent() {
    let host = started(host(|_| {
        FakeResponse::new(200, r#"{"five_hour": null, "seven_day": {"utilization": 0.5}}"#)
    }));
    assert_eq!(status(&host), "Claude W ░░░░░░░░ 0.5%");
}

#[test]
fn failures_double_the_delay_and_mark_the_figures_stale() {
    let minutes = Rc::new(std::cell::RefCell::new(Vec::new()));
    let (asked, start) = (minutes.clone(), Cell::new(None));
    let host = started(host(move |_| {
        let first = start.get().unwrap_or_else(time::now);
        start.set(Some(first));
        asked.borrow_mut().push(time::since(first).as_secs() / 60);
        if asked.borrow().len() == 1 { claude() } else { FakeResponse::new(429, "") }
    }));
    host.advance(MINUTE * 100);
    assert_eq!(*minutes.borrow(), [0, 2, 4, 8, 16, 32, 62, 92]);
    assert!(status(&host).contains("38%") && status(&host).ends_with("stale"));
}

#[test]
fn retry_after_is_obeyed_in_both_forms() {
    for value in ["600", "Fri, 01 Jan 2027 00:10:00 GMT"] {
        let headers = vec![("Retry-After".to_owned(), value.to_owned())];
        let host =
            started(host(move |_| FakeResponse { headers: headers.clone(), ..FakeResponse::new(429, "") }));
        host.advance(MINUTE * 9);
        assert_eq!(host.scene().requests.len(), 1);
        host.advance(MINUTE);
        assert_eq!(host.scene().requests.len(), 2);
    }
}

#[test]
fn a_late_reply_does_not_appear_under_another_provider() {
    let host = started(host(|_| FakeResponse { delay: Duration::from_secs(5), ..claude() }));
    select(&host, "other");
    host.advance(Duration::from_secs(10));
    assert_eq!(status(&host), "");
    select(&host, "anthropic");
    assert!(status(&host).starts_with("Claude S"));
}

#[test]
fn nothing_is_asked_offline_or_with_an_api_key() {
    let changes: [fn(&FakeHost); 2] =
        [|host| host.scene().info.offline = true, |host| host.scene().logins[0].kind = "api_key".into()];
    for change in changes {
        let host = host(|_| claude());
        change(&host);
        let host = started(host);
        host.advance(MINUTE * 5);
        assert_eq!(status(&host), "");
        assert_eq!(host.scene().requests.len(), 0);
    }
}

#[test]
fn an_endpoint_that_hangs_costs_only_its_own_row() -> Result<()> {
    let host = host(|request| match request.credential.as_deref() {
        Some("anthropic") => claude(),
        _ => FakeResponse { delay: MINUTE, ..claude() },
    });
    host.scene().info.mode = env::Mode::Rpc;
    host.command("usage", "")?;
    assert_eq!(
        host.scene().notices,
        ["Claude ✓\n  Session ██████░░░░░░░░░░ 38% ⟳ 2h 4m\n  Week    ██░░░░░░░░░░░░░░ 12% ⟳ 4d 2h\n\
          Codex\n  timed out after 12s"]
    );
    Ok(())
}

#[test]
fn typing_filters_the_view() -> Result<()> {
    let host = host(|_| claude());
    host.press(&["c", "o", "d", "escape"]);
    host.command("usage", "")?;
    let last = host.scene().frames.last().context("no frame")?.join("\n");
    assert!(last.contains("Codex") && !last.contains("Claude"), "{last}");
    Ok(())
}
