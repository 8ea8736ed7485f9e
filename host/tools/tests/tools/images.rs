//! Images, as `read` and attachments prepare them.

use std::{io::Cursor, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{DynamicImage, GenericImageView, ImageFormat, Rgba, RgbaImage};
use pi_protocol::Image;
use pi_tools::{ImageLimits, Options, attach_file, prepare_image};
use serde_json::json;

use crate::kit::*;

/// Noise, which no format makes small, with a clear left edge.
fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let pixel = |x: u32, y: u32| match (x * 7919 + y * 104_729).wrapping_pow(3).to_le_bytes() {
        _ if x < width / 4 => Rgba([0; 4]),
        [red, green, blue, _] => Rgba([red, green, blue, 255]),
    };
    let mut bytes = Vec::new();
    DynamicImage::from(RgbaImage::from_fn(width, height, pixel))
        .write_to(Cursor::new(&mut bytes), format)
        .unwrap();
    bytes
}

fn decoded(image: &Image) -> DynamicImage {
    let format = ImageFormat::from_mime_type(&image.mime_type).unwrap();
    image::load_from_memory_with_format(&BASE64_STANDARD.decode(&image.data).unwrap(), format).unwrap()
}

#[tokio::test]
async fn an_image_that_fits_keeps_its_bytes_whatever_its_name() {
    let project = Project::new();
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        let bytes = picture(8, 8, format);
        project.write("picture.txt", &bytes);
        let expected = Image { data: BASE64_STANDARD.encode(bytes), mime_type: format.to_mime_type().into() };
        assert_eq!(
            project.run("read", json!({"path": "picture.txt"})).await.content[1].as_image(),
            Some(&expected)
        );
        assert_eq!(
            attach_file("picture.txt", project.folder.path(), &ImageLimits::default()).unwrap().image,
            Some(expected)
        );
    }
}

#[tokio::test]
async fn a_broken_image_gives_a_note_and_no_image() {
    let project = Project::new();
    let whole = picture(40, 40, ImageFormat::Png);
    for length in [12, whole.len() / 2] {
        project.write("broken.png", &whole[..length]);
        let output = project.run("read", json!({"path": "broken.png"})).await;
        assert!(output.content.len() == 1 && text(&output).contains("damaged"), "{output:?}");
    }
}

#[tokio::test]
async fn a_wide_image_is_shrunk_and_the_model_is_told_the_scale() {
    let project = Project::new();
    project.write("wide.png", picture(4000, 4, ImageFormat::Png));
    let output = project.run("read", json!({"path": "wide.png"})).await;
    assert_eq!(decoded(output.content[1].as_image().unwrap()).dimensions(), (2000, 2));
    assert!(text(&output).contains("2.00 times"));

    let project =
        Project::with(|options| Options { images: Arc::new(ImageLimits::without_resizing), ..options });
    project.write("wide.png", picture(4000, 4, ImageFormat::Png));
    let output = project.run("read", json!({"path": "wide.png"})).await;
    assert_eq!(decoded(output.content[1].as_image().unwrap()).dimensions(), (4000, 4));
}

#[test]
fn a_heavy_image_is_made_to_fit_on_a_white_ground() {
    let limits = ImageLimits { max_bytes: 3000, ..ImageLimits::default() };
    let image = prepare_image(&picture(128, 128, ImageFormat::Png), &limits).unwrap().image;
    assert!(image.data.len() < 3000 && image.mime_type == "image/jpeg");
    assert!(decoded(&image).get_pixel(0, 0).0.iter().all(|&channel| channel > 240));
    assert!(
        prepare_image(&picture(4, 4, ImageFormat::Png), &ImageLimits { max_bytes: 1, ..limits }).is_err()
    );
}

#[test]
fn a_bitmap_is_converted_unless_it_claims_too_many_pixels() {
    let mut bitmap = picture(8, 8, ImageFormat::Bmp);
    let image = prepare_image(&bitmap, &ImageLimits::without_resizing()).unwrap().image;
    assert_eq!((image.mime_type.as_str(), decoded(&image).dimensions()), ("image/png", (8, 8)));

    bitmap[18..26].copy_from_slice(&[20_000_u32.to_le_bytes(); 2].concat());
    assert!(
        prepare_image(&bitmap, &ImageLimits::default()).unwrap_err().to_string().contains("100 megapixels")
    );
}
