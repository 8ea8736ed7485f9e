//! The extension contract, through the real binary and the components of `tests/components`.

mod agents;
mod events;
mod files;
mod guards;
mod hooks;
mod isolation;
mod loading;
mod loadouts;
mod network;
mod permissions;
mod probe;
mod processes;
mod providers;
mod routing;
mod screen;
mod servers;
mod services;
mod sessions;
mod tools;
mod warming;
