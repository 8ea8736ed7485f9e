//! Writes that leave either the old file or the new one.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{Error, Result, platform};

/// The system's own limit on a chain of links.
const MAX_LINKS: usize = 40;

/// Who may read a file that is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Whoever could before; for a new file, what the umask allows.
    Usual,
    /// Its owner alone.
    Private,
}

/// Creates a folder, and any missing parents, for its owner alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    platform::create_private_dir(path).map_err(Error::io("create", path))
}

/// Replaces the content of `path`, durably, creating its folder if needed. A link stays a link.
pub fn write_atomic(path: &Path, content: &[u8], access: Access) -> Result<()> {
    let target = follow_links(path);
    let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    match access {
        Access::Private => create_private_dir(folder)?,
        Access::Usual => fs::create_dir_all(folder).map_err(Error::io("create", folder))?,
    }
    replace(&target, folder, content, access).map_err(Error::io("write", path))
}

fn replace(target: &Path, folder: &Path, content: &[u8], access: Access) -> io::Result<()> {
    let old = fs::metadata(target).ok();
    let mut file = match (access, &old) {
        (Access::Usual, None) => platform::usual_file_in(folder)?,
        _ => platform::private_file_in(folder)?,
    };
    file.write_all(content)?;
    if let Some(old) = old {
        platform::give_to_owner_of(&old, file.as_file());
        if access == Access::Usual {
            file.as_file().set_permissions(old.permissions())?;
        }
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// Unlike `canonicalize`, this also follows a link to a file that doesn't exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn a_link_and_the_mode_of_its_target_survive() {
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        std::os::unix::fs::symlink("target", &link).unwrap();
        write_atomic(&link, b"one", Access::Private).unwrap();
        assert_eq!(fs::metadata(&target).unwrap().mode() & 0o777, 0o600);

        fs::set_permissions(&target, Permissions::from_mode(0o751)).unwrap();
        write_atomic(&link, b"two", Access::Usual).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&target).unwrap(), b"two");
        assert_eq!(fs::metadata(&target).unwrap().mode() & 0o777, 0o751);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
