//! The tools on real files and real processes.

mod bash;
mod changing;
mod images;
mod kit;
mod reading;
mod searching;
