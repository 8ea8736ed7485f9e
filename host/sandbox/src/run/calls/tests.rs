//! The clock of calls, without a guest.

use std::path::Path;

use futures::FutureExt;

use super::*;

fn watch_for(calls: &Calls, time: Duration, waiting: Waiting) -> Result<(), Exceeded> {
    (0..time.as_millis() / WATCH_INTERVAL.as_millis()).try_for_each(|_| calls.watch(waiting))
}

fn begun(calls: &Calls, kind: Kind) -> u64 {
    let id = calls.add(Call::new(Path::new("/")), kind).unwrap();
    calls.begin(id);
    id
}

#[test]
fn a_hook_times_out_only_on_its_own_time() {
    let calls = Calls::default();
    begun(&calls, Kind::Hook);
    assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, Waiting::User), Ok(()));
    assert_eq!(watch_for(&calls, limits::HOOK_TIME, Waiting::Nothing), Ok(()));
    assert_eq!(calls.watch(Waiting::Nothing), Err(Exceeded::Time));
}

#[test]
fn a_wait_in_the_background_slows_a_hooks_clock_and_its_own_stops_it() {
    let calls = Calls::default();
    let id = calls.add(Call::new(Path::new("/")), Kind::Hook).unwrap();
    assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, Waiting::Elsewhere), Ok(()), "it is still queued");
    calls.begin(id);
    calls.table.lock().entries.get_mut(&id).unwrap().waits = 1;
    assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, Waiting::Elsewhere), Ok(()));
    calls.end_wait(id);
    assert_eq!(watch_for(&calls, limits::HOOK_TIME_BESIDE_A_WAIT, Waiting::Elsewhere), Ok(()));
    assert_eq!(calls.watch(Waiting::Elsewhere), Err(Exceeded::Time));
}

#[test]
fn a_hook_that_is_out_of_time_fails_alone_and_the_instance_ends_after_the_other_calls() {
    let calls = Calls::default();
    let (hook, tool) = (begun(&calls, Kind::Hook), begun(&calls, Kind::Work));
    assert_eq!(watch_for(&calls, 2 * limits::HOOK_TIME, Waiting::Nothing), Ok(()));
    assert_eq!(calls.given_up_on(hook).now_or_never(), Some(Some(Exceeded::Time)));
    assert_eq!(calls.given_up_on(tool).now_or_never(), None);
    calls.remove(tool);
    assert_eq!(calls.watch(Waiting::Nothing), Err(Exceeded::Time));
}

#[test]
fn a_tool_has_no_limit_until_it_is_cancelled() {
    let (calls, call) = (Calls::default(), Call::new(Path::new("/")));
    assert!(calls.begin(calls.add(call.clone(), Kind::Work).unwrap()));
    assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, Waiting::Nothing), Ok(()));
    call.cancel.cancel();
    assert_eq!(watch_for(&calls, limits::CANCEL_GRACE, Waiting::User), Ok(()));
    assert_eq!(calls.watch(Waiting::User), Err(Exceeded::Cancellation));
}

#[test]
fn a_tool_that_is_cancelled_in_the_queue_never_begins_and_harms_nothing() {
    let (calls, call) = (Calls::default(), Call::new(Path::new("/")));
    let id = calls.add(call.clone(), Kind::Work).unwrap();
    call.cancel.cancel();
    assert_eq!(watch_for(&calls, 100 * limits::CANCEL_GRACE, Waiting::Nothing), Ok(()));
    assert!(!calls.begin(id));
}
