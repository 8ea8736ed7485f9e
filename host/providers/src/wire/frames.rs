//! Cuts a response body into frames, each one JSON event.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_types::event_stream::Message;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use sse_stream::{Sse, SseByteStream};

use super::fault::Fault;

/// The largest event, and the largest reply that comes in one piece.
pub(crate) const MAX_EVENT_BYTES: usize = 64 << 20;

pub(crate) type Body = BoxStream<'static, Result<Bytes, Fault>>;
pub(crate) type Frames = BoxStream<'static, Result<String, Fault>>;

/// How a successful response is delimited.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Framing {
    ServerSentEvents,
    AwsEventStream,
}

pub(crate) fn frames(body: Body, framing: Framing) -> Frames {
    match framing {
        Framing::AwsEventStream => aws_events(body),
        Framing::ServerSentEvents => stream::once(events_or_document(body)).try_flatten().boxed(),
    }
}

pub(crate) fn too_large(what: &str) -> Fault {
    Fault::fatal(format!("The provider sent {what} larger than the limit of {} MiB.", MAX_EVENT_BYTES >> 20))
}

/// Some servers ignore `stream: true`, and some mislabel a stream, so the first byte decides.
async fn events_or_document(mut body: Body) -> Result<Frames, Fault> {
    let mut start = Vec::new();
    let mut first_byte = None;
    while let Some(chunk) = body.try_next().await? {
        start.extend_from_slice(&chunk);
        first_byte = first_byte.or(chunk.trim_ascii_start().first().copied());
        if start.len() > MAX_EVENT_BYTES {
            return Err(too_large("a reply"));
        }
        if !matches!(first_byte, None | Some(b'{' | b'<')) {
            return Ok(server_sent_events(stream::iter([Ok(start.into())]).chain(body).boxed()));
        }
    }
    let document = first_byte.map(|_| Ok(String::from_utf8_lossy(&start).into_owned()));
    Ok(stream::iter(document).boxed())
}

fn server_sent_events(body: Body) -> Frames {
    let mut decoder = encoding_rs::UTF_8.new_decoder_with_bom_removal();
    let mut event_bytes = 0;
    // The parser stops at invalid UTF-8, and drops a last event that lacks its blank line.
    let text = body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])).map(move |chunk| {
        let chunk = chunk?;
        let ends_event = chunk.windows(2).rev().any(|pair| matches!(pair, b"\n\n" | b"\n\r" | b"\r\r"));
        event_bytes = if ends_event { 0 } else { event_bytes + chunk.len() };
        if event_bytes > MAX_EVENT_BYTES {
            return Err(too_large("an event"));
        }
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(chunk.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&chunk, &mut text, false);
        Ok(Bytes::from(text))
    });
    SseByteStream::new(text)
        .map_err(|error| match error {
            sse_stream::Error::Body(cause) => {
                cause.downcast::<Fault>().map_or_else(|other| Fault::retry(other.to_string()), |fault| *fault)
            }
            other => Fault::retry(format!("The provider's stream is malformed: {other}")),
        })
        .try_filter_map(|event| future::ready(event_data(event)))
        .boxed()
}

/// An event that is named `error` is one, whatever shape its data has.
fn event_data(event: Sse) -> Result<Option<String>, Fault> {
    match event.data.filter(|data| !data.trim_ascii().is_empty()) {
        Some(data) if event.event.as_deref() == Some("error") => {
            let error: serde_json::Value =
                serde_json::from_str(&data).unwrap_or_else(|_| data.as_str().into());
            // That of `pi-messages` also says what the reply cost, which is for its decoder to read.
            if error["errorMessage"].is_string() && error["usage"].is_object() {
                return Ok(Some(data));
            }
            Err(Fault::from_event(&error))
        }
        data => Ok(data),
    }
}

fn aws_events(body: Body) -> Frames {
    let mut decoder = MessageFrameDecoder::new_with_size_limits();
    let mut buffer = bytes::BytesMut::new();
    body.map_ok(move |chunk| {
        buffer.extend_from_slice(&chunk);
        let mut events = Vec::new();
        loop {
            match decoder.decode_frame(&mut buffer) {
                Ok(DecodedFrame::Complete(message)) => events.push(aws_event(&message)),
                Ok(DecodedFrame::Incomplete) => break,
                Err(error) => {
                    events.push(Err(Fault::retry(format!("The provider's stream is malformed: {error}"))));
                    break;
                }
            }
        }
        stream::iter(events)
    })
    .try_flatten()
    .boxed()
}

/// Bedrock's payloads tell their kinds apart by their fields, so only exceptions need the headers.
fn aws_event(message: &Message) -> Result<String, Fault> {
    let header = |name: &str| {
        let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    let payload = String::from_utf8_lossy(message.payload());
    let Some(kind) = header(":exception-type").or(header(":error-code")) else {
        return Ok(payload.into_owned());
    };
    let parsed: serde_json::Value = serde_json::from_str(&payload).unwrap_or_default();
    let sentence = parsed["message"].as_str().or(header(":error-message")).unwrap_or(&payload);
    Err(Fault::from_event(&serde_json::json!({"type": kind, "message": sentence})))
}
