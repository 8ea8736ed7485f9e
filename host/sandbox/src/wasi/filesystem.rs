//! Puts `wasi:filesystem` behind the same gate as the contract's `files`, so that `std::fs` and the like work.
//!
//! The guest sees the real tree under `/`. Every function that takes a path is replaced by one that judges the
//! path, and then hands wasmtime's own implementation the folder that holds it and its last name.

use std::{fs, path::PathBuf};

use wasmtime::{
    StoreContextMut,
    component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, Resource},
};
use wasmtime_wasi::{
    FsPerms, OpenMode,
    filesystem::{Descriptor, Dir, WasiFilesystemCtxView, WasiFilesystemView},
    p2::{
        FsError, FsResult,
        bindings::filesystem::types::{
            DescriptorFlags, DescriptorStat, ErrorCode, HostDescriptor, MetadataHashValue, NewTimestamp,
            OpenFlags, PathFlags,
        },
    },
};

use crate::{
    bindings::types::ErrorKind,
    imports::{Error, Last, Place, Use},
    run::State,
};

/// The version that wasmtime defines; a guest that imports any 0.2 gets it.
const VERSION: &str = "0.2.12";

type Handle = Resource<Descriptor>;

macro_rules! replace {
    ($types:ident, $name:literal, $function:ident($($argument:ident: $type:ty),*)) => {
        method(&mut $types, $name, |state, ($($argument,)*): ($($type,)*)| Box::pin($function(state, $($argument),*)))?
    };
}

pub(super) fn shadow(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut preopens = linker.instance(&format!("wasi:filesystem/preopens@{VERSION}"))?;
    preopens.func_wrap("get-directories", |mut store, ()| Ok((root(store.data_mut())?,)))?;

    let mut types = linker.instance(&format!("wasi:filesystem/types@{VERSION}"))?;
    replace!(types, "open-at", open(base: Handle, follow: PathFlags, path: String, how: OpenFlags, access: DescriptorFlags));
    replace!(types, "stat-at", stat(base: Handle, follow: PathFlags, path: String));
    replace!(types, "metadata-hash-at", identify(base: Handle, follow: PathFlags, path: String));
    replace!(types, "set-times-at", set_times(base: Handle, follow: PathFlags, path: String, read: NewTimestamp, changed: NewTimestamp));
    replace!(types, "create-directory-at", create_folder(base: Handle, path: String));
    replace!(types, "remove-directory-at", remove_folder(base: Handle, path: String));
    replace!(types, "unlink-file-at", remove_file(base: Handle, path: String));
    replace!(types, "rename-at", rename(base: Handle, path: String, new_base: Handle, new_path: String));
    replace!(types, "readlink-at", read_link(base: Handle, path: String));
    replace!(types, "symlink-at", create_link(base: Handle, target: String, path: String));
    // A hard link would give a file a second name, which no longer says where it is from.
    method(&mut types, "link-at", |_, _: (Handle, PathFlags, String, Handle, String)| {
        Box::pin(async { FsResult::<()>::Err(ErrorCode::Unsupported.into()) })
    })
}

fn method<P, R>(
    types: &mut LinkerInstance<'_, State>,
    name: &str,
    run: for<'a> fn(&'a mut State, P) -> futures::future::BoxFuture<'a, FsResult<R>>,
) -> wasmtime::Result<()>
where
    P: ComponentNamedList + Lift + Send + 'static,
    R: Lower + Send + Sync + 'static,
{
    types.func_wrap_async(
        &format!("[method]descriptor.{name}"),
        move |mut store: StoreContextMut<State>, params| {
            Box::new(async move {
                match run(store.data_mut(), params).await {
                    Ok(value) => Ok((Ok(value),)),
                    Err(error) => Ok((Err::<R, ErrorCode>(error.downcast()?),)),
                }
            })
        },
    )
}

fn root(state: &mut State) -> wasmtime::Result<Vec<(Handle, String)>> {
    if state.imports.is_none() {
        return Ok(Vec::new());
    }
    // No folder stands behind this handle, so nothing but the functions above can get anywhere from it.
    let nothing = Dir::new(fs::File::open("/dev/null")?, FsPerms::ReadOnly, OpenMode::READ, true);
    let handle = state.wasi.table.push(Descriptor::Dir(nothing))?;
    state.wasi.paths.insert(handle.rep(), "/".into());
    Ok(vec![(handle, "/".to_owned())])
}

fn full_path(state: &State, base: &Handle, path: &str) -> FsResult<PathBuf> {
    Ok(state.wasi.paths.get(&base.rep()).ok_or(ErrorCode::BadDescriptor)?.join(path))
}

async fn locate(state: &mut State, base: &Handle, path: &str, purpose: Use, last: Last) -> FsResult<Place> {
    let path = full_path(state, base, path)?;
    Place::locate(&state.imports().context, &path, purpose, last).await.map_err(refusal)
}

/// WASI has room for an error code alone. The gate has told the user which flag is missing.
fn refusal(error: Error) -> FsError {
    if error.kind == ErrorKind::Invalid { ErrorCode::NameTooLong.into() } else { ErrorCode::Access.into() }
}

fn last(follow: PathFlags) -> Last {
    if follow.contains(PathFlags::SYMLINK_FOLLOW) { Last::Follow } else { Last::Keep }
}

/// Runs one of wasmtime's functions on the folder that holds `place`.
async fn in_folder<T>(
    state: &mut State,
    place: &Place,
    perms: FsPerms,
    run: impl AsyncFnOnce(&mut WasiFilesystemCtxView<'_>, Handle, String) -> FsResult<T>,
) -> FsResult<T> {
    let name = place.name().to_str().ok_or(ErrorCode::IllegalByteSequence)?.to_owned();
    let folder = Dir::new(place.folder()?.into_std_file(), perms, OpenMode::all(), true);
    let mut wasi = state.filesystem();
    let handle = wasi.table.push(Descriptor::Dir(folder))?;
    let result = run(&mut wasi, Resource::new_borrow(handle.rep()), name).await;
    wasi.table.delete(handle)?;
    result
}

async fn open(
    state: &mut State,
    base: Handle,
    follow: PathFlags,
    path: String,
    how: OpenFlags,
    access: DescriptorFlags,
) -> FsResult<Handle> {
    let changes =
        how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) || access.contains(DescriptorFlags::WRITE);
    let (purpose, perms) =
        if changes { (Use::Write, FsPerms::ReadWrite) } else { (Use::Read, FsPerms::ReadOnly) };
    let place = locate(state, &base, &path, purpose, last(follow)).await?;
    // Opening a pipe or a device could block for ever.
    if place.metadata().is_ok_and(|file| !(file.is_file() || file.is_dir() || file.is_symlink())) {
        return Err(ErrorCode::Unsupported.into());
    }
    let open = async |wasi: &mut WasiFilesystemCtxView<'_>, folder, name| {
        wasi.open_at(folder, PathFlags::empty(), name, how, access).await
    };
    let handle = in_folder(state, &place, perms, open).await?;
    state.wasi.paths.insert(handle.rep(), place.path);
    Ok(handle)
}

async fn stat(state: &mut State, base: Handle, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
    let place = locate(state, &base, &path, Use::Inspect, last(follow)).await?;
    in_folder(state, &place, FsPerms::ReadOnly, async |wasi, folder, name| {
        wasi.stat_at(folder, PathFlags::empty(), name).await
    })
    .await
}

async fn identify(
    state: &mut State,
    base: Handle,
    follow: PathFlags,
    path: String,
) -> FsResult<MetadataHashValue> {
    let place = locate(state, &base, &path, Use::Inspect, last(follow)).await?;
    in_folder(state, &place, FsPerms::ReadOnly, async |wasi, folder, name| {
        wasi.metadata_hash_at(folder, PathFlags::empty(), name).await
    })
    .await
}

async fn set_times(
    state: &mut State,
    base: Handle,
    follow: PathFlags,
    path: String,
    read: NewTimestamp,
    changed: NewTimestamp,
) -> FsResult<()> {
    let place = locate(state, &base, &path, Use::Write, last(follow)).await?;
    in_folder(state, &place, FsPerms::ReadWrite, async |wasi, folder, name| {
        wasi.set_times_at(folder, PathFlags::empty(), name, read, changed).await
    })
    .await
}

async fn create_folder(state: &mut State, base: Handle, path: String) -> FsResult<()> {
    Ok(locate(state, &base, &path, Use::CreateFolder, Last::Keep).await?.create_folder()?)
}

async fn remove_folder(state: &mut State, base: Handle, path: String) -> FsResult<()> {
    let place = locate(state, &base, &path, Use::Write, Last::Keep).await?;
    Ok(place.folder()?.remove_dir(place.name())?)
}

async fn remove_file(state: &mut State, base: Handle, path: String) -> FsResult<()> {
    let place = locate(state, &base, &path, Use::Write, Last::Keep).await?;
    Ok(place.folder()?.remove_file(place.name())?)
}

async fn rename(
    state: &mut State,
    base: Handle,
    path: String,
    new_base: Handle,
    new_path: String,
) -> FsResult<()> {
    let source = locate(state, &base, &path, Use::Move, Last::Keep).await?;
    let target = locate(state, &new_base, &new_path, Use::Move, Last::Keep).await?;
    source.check_moved_links(&state.imports().context, &target).await.map_err(refusal)?;
    Ok(source.rename_to(&target)?)
}

async fn read_link(state: &mut State, base: Handle, path: String) -> FsResult<String> {
    Ok(locate(state, &base, &path, Use::Inspect, Last::Keep).await?.read_link()?)
}

async fn create_link(state: &mut State, base: Handle, target: String, path: String) -> FsResult<()> {
    let link = locate(state, &base, &path, Use::Write, Last::Keep).await?;
    link.check_link(&state.imports().context, target.as_ref()).await.map_err(refusal)?;
    Ok(link.create_link(&target)?)
}
