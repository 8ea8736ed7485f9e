//! Decodes a response that is already in memory, along the same path as one from the network.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use pi_protocol::{CancellationToken, Model, ModelRequest, StreamEvent};

use super::frames::{Framing, frames};
use super::prefix::Prefixes;
use super::reading::{Reading, Report};
use super::request::prepare;
use crate::auth::Access;
use crate::codec::Api;
use crate::codec::Strictness;
use crate::{Error, Options};

/// The events that a successful response from `model` gives, if its body arrives in these chunks.
pub fn replay(model: Arc<Model>, chunks: Vec<Vec<u8>>) -> Result<BoxStream<'static, StreamEvent>, Error> {
    let request = ModelRequest::new(model, Vec::new(), CancellationToken::new());
    let prepared =
        prepare(&request, &Access::default(), &Options::default(), &Prefixes::default(), Strictness::Prefer)?;
    let framing =
        if prepared.api == Api::Bedrock { Framing::AwsEventStream } else { Framing::ServerSentEvents };
    let body = stream::iter(chunks).map(|chunk| Ok(Bytes::from(chunk))).boxed();
    let ModelRequest { model, cancel, .. } = request;
    Ok(Reading::new(frames(body, framing), prepared.decoder, model, Report::default(), cancel).into_events())
}
