//! Steps that misbehave, as a buggy extension would.

use std::hint::black_box;

use pi_sdk::prelude::*;

use crate::step::Step;

pub async fn run(step: &Step) -> Result<Value> {
    match step.name() {
        "fault.panic" => panic!("the probe was told to panic"),
        "fault.spin" => loop {
            black_box(());
        },
        "fault.recurse" => Ok(json!(recurse(0))),
        "fault.hoard" => loop {
            // Reserved but never touched, so that the test machine pays for none of it.
            std::mem::forget(black_box(Vec::<u8>::with_capacity(16 << 20)));
        },
        "fault.print" => {
            let line = "x".repeat(1023);
            (0..step.get(1)?).for_each(|_: u32| println!("{line}"));
            Ok(Value::Null)
        }
        "fault.statuses" => {
            (1..=step.get(1)?).for_each(|count: u32| ui::set_status("probe", format!("status {count}")));
            Ok(Value::Null)
        }
        "fault.leak" => {
            let folder = env::info().temp_folder;
            for count in 0..100_000 {
                std::mem::forget(fs::lock(folder.join(count.to_string())).await?);
            }
            Ok(Value::Null)
        }
        "fault.ignore-cancel" => {
            call::cancelled().await;
            loop {
                time::sleep(Duration::from_secs(1)).await;
            }
        }
        "fault.tick" => loop {
            time::sleep(Duration::from_millis(10)).await;
        },
        _ => step.unknown(),
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}
