//! Taking still frames from a video.

use base64::prelude::*;
use pi_sdk::prelude::*;

use crate::service::{run, split_url};
use crate::video::Video;

const FRAMES_IN_A_RANGE: u8 = 6;
/// Between the frames that follow a single time.
const STEP_SECONDS: f64 = 5.0;

pub async fn extract(video: &Video, timestamp: Option<&str>, count: Option<u8>) -> Result<ToolOutput> {
    let chosen = timestamp.map(|text| times(text, count)).transpose()?;
    let input = input_of(video).await?;
    let times = match chosen {
        Some(times) => times,
        None => across(duration(&input).await?, count.unwrap_or(FRAMES_IN_A_RANGE)),
    };
    let times: Vec<_> = times.iter().map(|time| format!("{time:.2}")).collect();
    let mut output = ToolOutput::from(format!("Frames at these seconds: {}", times.join(", ")));
    for time in &times {
        let reading = ["-v", "error", "-ss", time, "-i", &input];
        let writing =
            ["-frames:v", "1", "-vf", "scale='min(1280,iw)':-2", "-f", "image2pipe", "-c:v", "mjpeg", "-"];
        let image = run("ffmpeg", &[&reading[..], &writing].concat()).await?.stdout;
        ensure!(!image.is_empty(), "The video has no frame at {time} seconds.");
        output =
            output.with(Part::Image { data: BASE64_STANDARD.encode(image), mime_type: "image/jpeg".into() });
    }
    Ok(output)
}

/// What ffmpeg is to open.
async fn input_of(video: &Video) -> Result<String> {
    match video {
        Video::File { path, .. } => {
            // This names the grant, where ffmpeg would only be refused.
            fs::metadata(path)?;
            Ok(format!("file:{}", fs::real_path(path)?.display()))
        }
        Video::YouTube(url) => {
            let printed =
                run("yt-dlp", &["--no-playlist", "-f", "bv*[height<=720]/b", "-g", "--", url]).await?.text();
            let stream = printed.lines().find(|line| split_url(line).is_some());
            Ok(stream.context("yt-dlp found no stream.")?.to_owned())
        }
    }
}

async fn duration(input: &str) -> Result<f64> {
    let printed =
        run("ffprobe", &["-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0", input]).await?;
    printed.text().trim().parse().context("ffprobe found no duration. Give a `timestamp`.")
}

/// The middles of equal parts, since a video's very end has no frame.
fn across(duration: f64, count: u8) -> Vec<f64> {
    (0..count).map(|index| duration * (f64::from(index) + 0.5) / f64::from(count)).collect()
}

fn times(timestamp: &str, count: Option<u8>) -> Result<Vec<f64>> {
    let (start, count, step) = match timestamp.split_once('-') {
        None => (seconds(timestamp)?, count.unwrap_or(1), STEP_SECONDS),
        Some((start, end)) => {
            let (start, end, count) = (seconds(start)?, seconds(end)?, count.unwrap_or(FRAMES_IN_A_RANGE));
            ensure!(start < end, "The range {timestamp} must end after it starts.");
            (start, count, (end - start) / f64::from(count.max(2) - 1))
        }
    };
    Ok((0..count).map(|index| start + step * f64::from(index)).collect())
}

fn seconds(time: &str) -> Result<f64> {
    let number = |part: &str| part.trim().parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0);
    let total = time.split(':').try_fold(0.0, |total, part| Some(total * 60.0 + number(part)?));
    total.with_context(|| format!("`{time}` is not a time such as 85, 1:25 or 1:01:25."))
}
