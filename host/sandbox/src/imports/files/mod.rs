//! `files`, under `read:PATH` and `write:PATH`.

mod disk;
mod links;
mod place;

use std::{
    fs::{File, Permissions, TryLockError},
    io,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    time::{Duration, SystemTime},
};

pub use place::real_path;
pub(crate) use place::{Last, Place, Use};
use rustix::fs::OFlags;
use sha2::{Digest, Sha256};
use wasmtime::component::Resource;

use super::{Access, Error, Imports, Result, WithStore, context, with};
use crate::{
    bindings::files::{self, Entry, Metadata, WriteMode},
    run::{Context, Wait},
};

/// How often a lock that another holds is tried again. A blocking wait could not be cancelled.
const LOCK_RETRY: Duration = Duration::from_millis(10);

/// A lock, which the system releases when the file is closed.
pub struct Lock {
    _file: File,
}

/// Makes a guest's path absolute.
pub(super) fn absolute(context: &Context, path: &str) -> PathBuf {
    pi_files::resolve(path, &context.host().surroundings().cwd, &context.link.sandbox.places.home)
}

impl Imports {
    async fn locate(&mut self, path: &str, purpose: Use, last: Last) -> Result<Place> {
        Place::locate(&self.context, &absolute(&self.context, path), purpose, last).await
    }

    /// Judges a path, and then does something quick to it.
    async fn at<R>(
        &mut self,
        path: &str,
        (purpose, last): (Use, Last),
        action: &str,
        act: impl FnOnce(&Place) -> io::Result<R>,
    ) -> Result<R> {
        let place = self.locate(path, purpose, last).await?;
        act(&place).map_err(Error::file(action, &place.path))
    }

    /// The same for something that may wait on the disk, which must not hold up the rest of pi.
    async fn off_thread<R: Send + 'static>(
        &mut self,
        place: Place,
        action: &'static str,
        act: impl FnOnce(&Place) -> io::Result<R> + Send + 'static,
    ) -> Result<R> {
        let task = tokio::task::spawn_blocking(move || act(&place).map_err(Error::file(action, &place.path)));
        task.await.map_err(|_| Error::cancelled())?
    }

    async fn create_folders(&mut self, path: &str) -> Result<()> {
        let real = real_path(&absolute(&self.context, path));
        if real.is_dir() && place::may_inspect(&self.context.policy(), &real) {
            return Ok(());
        }
        // All are judged before any is made, so that a refusal leaves nothing behind.
        let mut places = vec![self.locate(path, Use::CreateFolder, Last::Follow).await?];
        for folder in real.ancestors().skip(1).take_while(|folder| !folder.is_dir()) {
            places.push(Place::locate(&self.context, folder, Use::CreateFolder, Last::Keep).await?);
        }
        for place in places.iter().rev() {
            match place.create_folder() {
                Err(error) if !place.path.is_dir() => return Err(Error::file("create", &place.path)(error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Nothing is removed unless all of it may be: the tree could hold a protected path.
    async fn remove_tree(&mut self, place: Place) -> Result<()> {
        let top = Place { path: place.path.clone() };
        let below = self.off_thread(top, "list", disk::descendants).await?;
        let policy = self.context.policy();
        for path in below.iter().filter(|path| !policy.allows(&pi_policy::Action::Write(path))) {
            self.context.authorize(&pi_policy::Action::Write(path)).await?;
        }
        let remove = |top: &Place| {
            below.into_iter().rev().try_for_each(|path| disk::remove(&Place { path }))?;
            disk::remove(top)
        };
        self.off_thread(place, "remove", remove).await
    }
}

impl files::Host for Imports {
    async fn read(&mut self, path: String, offset: u64, length: Option<u64>) -> Result<Vec<u8>> {
        self.at(&path, (Use::Read, Last::Follow), "read", |place| disk::read(place, offset, length)).await
    }

    async fn write(&mut self, path: String, data: Vec<u8>, mode: WriteMode) -> Result<()> {
        let place = self.locate(&path, Use::Write, Last::Follow).await?;
        self.off_thread(place, "write", move |place| disk::write(place, &data, mode)).await
    }

    async fn stat(&mut self, path: String, follow: bool) -> Result<Metadata> {
        let last = if follow { Last::Follow } else { Last::Keep };
        self.at(&path, (Use::Inspect, last), "inspect", disk::stat).await
    }

    async fn read_folder(&mut self, path: String) -> Result<Vec<Entry>> {
        self.at(&path, (Use::Read, Last::Follow), "list", disk::read_folder).await
    }

    async fn create_folder(&mut self, path: String, parents: bool) -> Result<()> {
        if parents {
            return self.create_folders(&path).await;
        }
        self.at(&path, (Use::CreateFolder, Last::Keep), "create", Place::create_folder).await
    }

    async fn remove(&mut self, path: String, recursive: bool) -> Result<()> {
        let place = self.locate(&path, Use::Write, Last::Keep).await?;
        if recursive && place.metadata().is_ok_and(|file| file.is_dir()) {
            return self.remove_tree(place).await;
        }
        disk::remove(&place).map_err(Error::file("remove", &place.path))
    }

    async fn rename(&mut self, source: String, target: String) -> Result<()> {
        let target = self.locate(&target, Use::Move, Last::Keep).await?;
        let source = self.locate(&source, Use::Move, Last::Keep).await?;
        source.check_moved_links(&self.context, &target).await?;
        source.rename_to(&target).map_err(Error::file("move", &source.path))
    }

    async fn set_mode(&mut self, path: String, mode: u32) -> Result<()> {
        // Set-user-id and the like are not an extension's to give.
        let set =
            |place: &Place| place.open(OFlags::RDONLY)?.set_permissions(Permissions::from_mode(mode & 0o777));
        self.at(&path, (Use::Write, Last::Follow), "change the mode of", set).await
    }

    async fn set_modified(&mut self, path: String, modified: f64) -> Result<()> {
        let since = Duration::try_from_secs_f64(modified / 1e3).ok();
        let time = since.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since));
        let time = time.ok_or_else(|| Error::invalid(format!("{modified} is not a time")))?;
        let set = |place: &Place| place.open(OFlags::RDONLY)?.set_modified(time);
        self.at(&path, (Use::Write, Last::Follow), "change the time of", set).await
    }

    async fn create_link(&mut self, path: String, target: String) -> Result<()> {
        let link = self.locate(&path, Use::Write, Last::Keep).await?;
        link.check_link(&self.context, target.as_ref()).await?;
        link.create_link(&target).map_err(Error::file("create", &link.path))
    }

    async fn real_path(&mut self, path: String) -> Result<String> {
        Ok(self.locate(&path, Use::Resolve, Last::Follow).await?.path.to_string_lossy().into_owned())
    }

    async fn read_link(&mut self, path: String) -> Result<String> {
        self.at(&path, (Use::Inspect, Last::Keep), "read the link", Place::read_link).await
    }
}

impl files::HostLock for Imports {
    async fn drop(&mut self, lock: Resource<Lock>) -> wasmtime::Result<()> {
        self.release(lock)
    }
}

impl<T> files::HostWithStore<T> for WithStore {
    async fn acquire(store: &Access<T>, path: String) -> Result<Resource<Lock>> {
        let context = context(store);
        let _turn = context.take_turn()?;
        let place =
            Place::locate_as(&context, Wait::Outside, &absolute(&context, &path), Use::Write, Last::Follow)
                .await?;
        let file = context.waiting(Wait::Outside, lock(&context, &place)).await;
        let lock = Lock { _file: file.map_err(Error::file("lock", &place.path))? };
        with(store, |imports| imports.hold(lock))
    }
}

/// Locks a file of pi's own that stands for the path, since the path's own file may be replaced or missing.
async fn lock(context: &Context, place: &Place) -> io::Result<File> {
    let folder = context.link.sandbox.places.agent.join(pi_policy::DATA_FOLDER).join(".locks");
    pi_files::create_private_dir(&folder).map_err(io::Error::other)?;
    let digest = Sha256::digest(place.path.as_os_str().as_encoded_bytes());
    let file =
        File::create(folder.join(digest[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>()))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
