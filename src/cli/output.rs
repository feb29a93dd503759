//! Writing results. A file is replaced whole or not at all.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::error::{Error, Result};

/// The path that stands for standard output.
pub(super) const STANDARD_OUTPUT: &str = "-";

/// Writes to standard error. If that is closed, there is nobody left to tell.
pub(super) fn note(message: impl Display) {
    _ = io::stderr().write_all(message.to_string().as_bytes());
}

pub(super) fn print(text: &str) -> Result {
    write(Path::new(STANDARD_OUTPUT), text.as_bytes())
}

/// Writes a command's whole result. A reader that closes its pipe early has all that it wanted.
pub(super) fn write(path: &Path, bytes: &[u8]) -> Result {
    write_with(path, bytes, None)
}

/// Puts a file that a tool has made in its place, with its permissions.
pub(super) fn install(made: &Path, path: &Path) -> Result {
    let unreadable = |error| Error::in_file(made.display(), error);
    let permissions = fs::metadata(made).map_err(unreadable)?.permissions();
    write_with(path, &fs::read(made).map_err(unreadable)?, Some(permissions))
}

fn write_with(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> Result {
    let is_standard = path == Path::new(STANDARD_OUTPUT);
    let written = if is_standard {
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
    } else {
        replace(path, bytes, permissions)
    };
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let place = if is_standard { "to standard output".into() } else { path.to_string_lossy() };
            Err(Error::Failed(format!("cannot write {place}: {error}")))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    // A link stays, and its target is replaced. But `/dev/stdout` and its like stand for a file that is open.
    let is_open_file =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it));
    let target = fs::canonicalize(path).ok().filter(|_| !is_open_file);
    // A link to a file that does not exist yet has no target to lose, and is written through below.
    let path = target.as_deref().unwrap_or(path);
    let old = fs::symlink_metadata(path).ok();
    // A rename would put a plain file in the place of a device, a pipe or a link.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    // Unlike an ordinary temporary file, this one gets the permissions of any new file.
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    draft.write_all(bytes)?;
    if let Some(permissions) = permissions.or(old.map(|old| old.permissions())) {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}
