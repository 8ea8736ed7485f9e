//! Images in the transcript, cut into rows so that they scroll like text.

use std::io::Cursor;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::ImageReader;
use pi_protocol::Image;
use pi_protocol::theme::Token;
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};
use ratatui::widgets::Widget;
use ratatui_image::FontSize;
use ratatui_image::picker::Picker;
use ratatui_image::sliced::{SlicedImage, SlicedProtocol};

use crate::context::Context;
use crate::text::Line;

const MAX_ROWS: u16 = 30;
const USUAL_CELL_PIXELS: (u16, u16) = (9, 18);

/// One row of an image.
#[derive(Clone)]
pub struct PictureRow {
    picture: Arc<SlicedProtocol>,
    row: i16,
}

/// Never equal, so that no frame reuses one: its first drawing may carry the whole image.
impl PartialEq for PictureRow {
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

impl PictureRow {
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) {
        SlicedImage::new(&self.picture, (0, -self.row).into()).render(area, buffer);
    }
}

/// The image where the terminal can show it, else a line that describes it.
pub fn lines(image: &Image, context: &Context, width: usize) -> Vec<Line> {
    let bytes = STANDARD.decode(&image.data).unwrap_or_default();
    let reader = || ImageReader::new(Cursor::new(&bytes)).with_guessed_format().ok();
    let drawn = context.capabilities.images.filter(|_| width > 0).and_then(|protocol| {
        let (cell_width, cell_height) = crate::terminal::cell_pixels().unwrap_or(USUAL_CELL_PIXELS);
        #[expect(deprecated, reason = "its replacement reads the terminal, and would take the user's keys")]
        let mut picker = Picker::from_fontsize(FontSize { width: cell_width, height: cell_height });
        picker.set_protocol_type(protocol);
        let room = Size::new(width.min(context.settings.terminal.image_width) as u16, MAX_ROWS);
        let decoded = reader()?.decode().ok()?;
        let natural = ratatui_image::Resize::natural_size(&decoded, picker.font_size());
        let size = Size::new(natural.width.clamp(1, room.width), natural.height.clamp(1, room.height));
        SlicedProtocol::new(&picker, decoded, Some(size)).ok()
    });
    if let Some(picture) = drawn.map(Arc::new) {
        let row =
            |row| Line { picture: Some(PictureRow { picture: picture.clone(), row }), ..Line::default() };
        return (0..picture.size().height as i16).map(row).collect();
    }
    let size = reader().and_then(|reader| reader.into_dimensions().ok());
    let size = size.map(|(width, height)| format!(" {width}×{height}")).unwrap_or_default();
    context.line(format!("[{}{size}]", image.mime_type), Token::Muted).wrap(width)
}
