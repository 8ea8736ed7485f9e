//! The main job through print mode: editing code, continuing, retrying, and using a component.

mod components;
mod doctor;
mod flags;
mod printing;
mod retries;
mod spending;
