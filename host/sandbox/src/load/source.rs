//! Where a component's bytes come from, and how to tell that they are the same without reading them.

use std::{
    borrow::Cow,
    fs::{self, File, Metadata},
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use pi_protocol::bundle::BundledComponent;
use sha2::{Digest, Sha256};

use super::LoadError;
use crate::{limits, platform};

/// A file's times are this coarse at most, so one that changed more recently could change again unnoticed.
const CLOCK_GRAIN: Duration = Duration::from_millis(20);
/// The same, on file systems that keep whole seconds.
const COARSE_CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// A component to load.
#[derive(Debug, Clone)]
pub enum Source {
    /// A `.wasm` file.
    File(PathBuf),
    /// One that is part of the binary.
    Embedded(&'static BundledComponent),
}

pub(super) struct Content {
    pub bytes: Cow<'static, [u8]>,
    pub sha256: String,
    /// The stamp that stands for these bytes from now on, if one can.
    pub stamp: Option<String>,
}

impl Source {
    /// A name that changes whenever the content does.
    pub(super) fn stamp(&self) -> Result<String, String> {
        match self {
            Self::File(path) => check(&fs::metadata(path).map_err(unreadable)?),
            Self::Embedded(component) => Ok(component.sha256.to_owned()),
        }
    }

    pub(super) fn read(&self) -> Result<Content, String> {
        self.stamp()?;
        match self {
            Self::File(path) => read_file(path),
            Self::Embedded(component) => Ok(Content {
                bytes: component.bytes.into(),
                sha256: component.sha256.to_owned(),
                stamp: None,
            }),
        }
    }

    pub(super) fn error(&self, problem: String) -> LoadError {
        let file = match self {
            Self::File(path) => path.display().to_string(),
            Self::Embedded(component) => format!("builtin:{}", component.name),
        };
        LoadError { file, problem }
    }
}

fn read_file(path: &Path) -> Result<Content, String> {
    let file = File::open(path).map_err(unreadable)?;
    let metadata = file.metadata().map_err(unreadable)?;
    let stamp = Some(check(&metadata)?).filter(|_| has_settled(&metadata));
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(limits::COMPONENT_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    let sha256 = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(Content { bytes: bytes.into(), sha256, stamp })
}

/// Refuses what can't be a component, and otherwise returns the file's stamp.
fn check(file: &Metadata) -> Result<String, String> {
    if !file.is_file() {
        return Err("is not a regular file".to_owned());
    }
    if file.len() > limits::COMPONENT_BYTES {
        return Err(format!(
            "is larger than the limit of {} MiB for a component",
            limits::COMPONENT_BYTES >> 20
        ));
    }
    Ok(platform::stamp(file))
}

fn has_settled(file: &Metadata) -> bool {
    let (changed, is_fine) = platform::last_change(file);
    let grain = if is_fine { CLOCK_GRAIN } else { COARSE_CLOCK_GRAIN };
    changed.elapsed().is_ok_and(|age| age > grain)
}

fn unreadable(error: std::io::Error) -> String {
    format!("can't be read: {error}")
}
