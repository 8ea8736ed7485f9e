//! Checks images, and shrinks them to what providers accept.

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{
    DynamicImage, GenericImageView, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, RgbImage,
    codecs::jpeg::JpegEncoder, imageops::FilterType,
};
use pi_protocol::Image;
use serde::Deserialize;

use crate::{Error, Result, error::refuse};

pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_PIXELS: u64 = 100_000_000;
const MAX_BYTES_PER_PIXEL: u64 = 8;

/// How large an image a model may be sent. It reads a model's `inputLimits.images.resize`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImageLimits {
    /// In pixels.
    pub max_width: u32,
    /// In pixels.
    pub max_height: u32,
    /// Of the image as base64.
    pub max_bytes: usize,
    /// The first quality to try, up to 100.
    pub jpeg_quality: u8,
}

impl Default for ImageLimits {
    fn default() -> Self {
        Self { max_width: 2000, max_height: 2000, max_bytes: 4608 << 10, jpeg_quality: 80 }
    }
}

impl ImageLimits {
    /// For when `images.autoResize` is off. Images are still checked, and converted if they must be.
    pub fn without_resizing() -> Self {
        Self { max_width: u32::MAX, max_height: u32::MAX, max_bytes: usize::MAX, ..Self::default() }
    }

    fn allows_bytes(&self, encoded: &[u8]) -> bool {
        encoded.len().div_ceil(3) * 4 < self.max_bytes
    }
}

/// An image that is ready to send.
#[derive(Debug, Clone, PartialEq)]
pub struct PreparedImage {
    /// The image.
    pub image: Image,
    /// What the model should know about how it was changed.
    pub notes: Vec<String>,
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, WebP};
    image::guess_format(bytes).ok().filter(|format| matches!(format, Png | Jpeg | Gif | WebP | Bmp))
}

/// Whether a file that starts with these bytes is an image, and not text that happens to start with `BM`.
pub(crate) fn is_image(start: &[u8]) -> bool {
    format_of(start)
        .is_some_and(|format| matches!(format, ImageFormat::Png | ImageFormat::Jpeg) || start.contains(&0))
}

/// Decodes an image, so that a broken one never reaches a provider, and fits it to `limits`.
/// One that already fits keeps its bytes. This can take a second: keep it off the drawing thread.
pub fn prepare_image(bytes: &[u8], limits: &ImageLimits) -> Result<PreparedImage> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        refuse!("It is over the limit of {} MiB for an image.", MAX_FILE_BYTES >> 20);
    }
    let Some(format) = format_of(bytes) else { refuse!("It is not a PNG, JPEG, GIF, WebP or BMP image.") };
    let original = decode(bytes, format)?;
    let (width, height) = original.dimensions();
    let (max_width, max_height) = (limits.max_width.min(width), limits.max_height.min(height));
    if (max_width, max_height) == (width, height) && format != ImageFormat::Bmp && limits.allows_bytes(bytes)
    {
        return Ok(PreparedImage { image: block(bytes, format), notes: Vec::new() });
    }
    let mut resized = original.resize(max_width, max_height, FilterType::CatmullRom);
    loop {
        if let Some(image) = encode_within(&resized, limits).map_err(damaged)? {
            let scale = f64::from(width) / f64::from(resized.width());
            let note = format!(
                "[Shown at {}x{}, reduced from {width}x{height}. Coordinates in the file are {scale:.2} times as large.]",
                resized.width(),
                resized.height()
            );
            let notes = Vec::from_iter((resized.dimensions() != (width, height)).then_some(note));
            return Ok(PreparedImage { image, notes });
        }
        if resized.dimensions() == (1, 1) {
            refuse!("It can't be made smaller than the limit of {} bytes.", limits.max_bytes);
        }
        let smaller = |side: u32| (side - side.div_ceil(4)).max(1);
        resized =
            resized.resize_exact(smaller(resized.width()), smaller(resized.height()), FilterType::CatmullRom);
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<DynamicImage> {
    let mut memory = Limits::default();
    memory.max_alloc = Some(MAX_PIXELS * MAX_BYTES_PER_PIXEL);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(memory);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        refuse!("It is {width}x{height} pixels, and the limit is {} megapixels.", MAX_PIXELS / 1_000_000);
    }
    let orientation = decoder.orientation().ok();
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    if let Some(orientation) = orientation {
        image.apply_orientation(orientation);
    }
    Ok(image)
}

fn damaged(error: image::ImageError) -> Error {
    Error::Refused(format!("It is damaged or in a form that can't be read: {error}"))
}

/// The smaller of PNG and JPEG, with the quality lowered only if neither fits.
fn encode_within(image: &DynamicImage, limits: &ImageLimits) -> ImageResult<Option<Image>> {
    let mut png = Vec::new();
    image.write_to(Cursor::new(&mut png), ImageFormat::Png)?;
    let opaque = on_white(image);
    for quality in [limits.jpeg_quality, 60, 40] {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, quality).encode_image(&opaque)?;
        let (bytes, format) =
            if png.len() <= jpeg.len() { (&png, ImageFormat::Png) } else { (&jpeg, ImageFormat::Jpeg) };
        if limits.allows_bytes(bytes) {
            return Ok(Some(block(bytes, format)));
        }
    }
    Ok(None)
}

/// JPEG has no transparency, and simply dropping it turns dark text on a clear ground all black.
fn on_white(image: &DynamicImage) -> RgbImage {
    let rgba = image.to_rgba8();
    RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [colour @ .., alpha] = rgba[(x, y)].0;
        colour.map(|channel| 255 - (u16::from(255 - channel) * u16::from(alpha) / 255) as u8).into()
    })
}

fn block(bytes: &[u8], format: ImageFormat) -> Image {
    Image { data: BASE64_STANDARD.encode(bytes), mime_type: format.to_mime_type().into() }
}
