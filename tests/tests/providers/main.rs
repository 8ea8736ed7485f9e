//! Providers, models and sign-in, through the real binary.

mod apis;
mod catalogue;
mod cloud;
mod constrained;
mod credentials;
mod google;
mod history;
mod lists;
mod llama;
mod options;
mod reference;
mod round_trip;
mod selection;
mod sign_in;
mod special;
mod spending;
mod streams;
mod vendors;

use pi_tests::{Value, World, json};

const AUTH: &str = "~/.pi/agent/auth.json";
const MODELS: &str = "~/.pi/agent/models.json";
/// One red pixel.
const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

fn set_providers(world: &World, providers: Value) {
    world.write_json(MODELS, json!({"providers": providers}));
}

fn retry_quickly(world: &World) {
    world.settings(json!({"retry": {"baseDelayMs": 1}}));
}

/// The replies saved in the world's session.
fn saved_replies(world: &World) -> Vec<Value> {
    let messages = world.session_entries().into_iter().map(|mut entry| entry["message"].take());
    messages.filter(|message| message["role"] == "assistant").collect()
}
