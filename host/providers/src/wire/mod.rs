//! What all codecs share: preparing the history, sending, framing, assembling and sorting failures.

pub(crate) mod assembler;
pub(crate) mod fault;
pub(crate) mod frames;
pub(crate) mod history;
pub(crate) mod ids;
mod lenient;
pub(crate) mod prefix;
pub(crate) mod reading;
pub(crate) mod replay;
pub(crate) mod request;
pub(crate) mod send;
