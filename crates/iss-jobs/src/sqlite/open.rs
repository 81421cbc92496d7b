//! Creating a store's file, and recognising one.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::Error;
use crate::record::{FORMAT_VERSION, check_version};
use crate::sync::lock;

/// "ISSJ" in the file's header.
const APPLICATION_ID: u32 = 0x4953_534a;

/// At half a millisecond each, about ten seconds.
const BUSY_TRIES: i32 = 20_000;

/// Returns a connection for writing and one for reading.
pub(super) fn open(path: &Path) -> Result<(Connection, Connection), Error> {
    // An absolute path is never one of SQLite's special names, such as `:memory:`.
    let path = std::path::absolute(path).map_err(Error::unavailable)?;
    create_private(&path).map_err(Error::unavailable)?;
    let mut writer = connect(&path).map_err(Error::unavailable)?;
    let blank = is_blank(&writer)?;
    // A backup made by `VACUUM INTO` has lost this mode.
    use_wal(&writer)?;
    if blank {
        initialise(&mut writer)?;
    }
    let reader = connect(&path).map_err(Error::unavailable)?;
    reader.pragma_update(None, "query_only", true).map_err(Error::unavailable)?;
    Ok((writer, reader))
}

/// SQLite gives its `-wal` and `-shm` files the permissions of the main one.
fn create_private(path: &Path) -> io::Result<()> {
    // Closing any descriptor of a file drops all of this process's locks on it, so no other thread
    // may get as far as locking a file that this one still has open.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = lock(&CREATING);

    let (mut folder, mut file) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(0o600);
    }
    let made = folder.recursive(true).create(path.parent().unwrap_or(path));
    made.map_err(|error| io::Error::other(format!("cannot make its folder: {error}")))?;
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        created => return created.map(drop),
    }
    let found = path.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    #[cfg(unix)]
    if found.len() == 0 {
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(())
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(path, flags)?;
    db.busy_handler(Some(wait_while_busy))?;
    // Otherwise SQLite plans a cached query again whenever the value bound to its LIMIT is set.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.set_prepared_statement_cache_capacity(32);
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216",
    )?;
    Ok(db)
}

/// SQLite's own handler backs off to 100 ms, which lets a busy worker starve another's renewals.
fn wait_while_busy(tries: i32) -> bool {
    std::thread::sleep(Duration::from_micros(fastrand::u64(100..800)));
    tries < BUSY_TRIES
}

/// Whether the database holds nothing yet. Anything but that or a store of ours is an error.
fn is_blank(db: &Connection) -> Result<bool, Error> {
    let header = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                  FROM pragma_application_id, pragma_user_version";
    let found: (i64, i64, i64) =
        db.query_row(header, [], |row| row.try_into()).map_err(Error::unavailable)?;
    match found {
        (0, 0, 0) => Ok(true),
        (id, version, _) if id == i64::from(APPLICATION_ID) => {
            check_version(version as u32).map(|()| false)
        }
        _ => Err(Error::unavailable("it is another program's database")),
    }
}

fn use_wal(db: &Connection) -> Result<(), Error> {
    // This pragma does not call the busy handler when two processes race to create the store.
    let mut tries = 0;
    while let Err(error) = db.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !wait_while_busy(tries) {
            return Err(Error::unavailable(error));
        }
        tries += 1;
    }
    Ok(())
}

fn initialise(db: &mut Connection) -> Result<(), Error> {
    let db =
        db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(Error::unavailable)?;
    if is_blank(&db)? {
        db.execute_batch(include_str!("schema.sql"))
            .and_then(|()| db.pragma_update(None, "application_id", APPLICATION_ID))
            .and_then(|()| db.pragma_update(None, "user_version", FORMAT_VERSION))
            .map_err(Error::unavailable)?;
    }
    db.commit().map_err(Error::unavailable)
}

/// Which file a path led to. SQLite goes on using a deleted one, where nobody else sees its writes.
#[derive(Debug)]
pub(super) struct Identity {
    path: std::path::PathBuf,
    inode: u64,
}

impl Identity {
    pub(super) fn of(path: &Path) -> Result<Self, Error> {
        let path = path.canonicalize().map_err(Error::unavailable)?;
        Ok(Self { inode: inode(&path).map_err(Error::unavailable)?, path })
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let gone = |error: io::Error| error.kind() == io::ErrorKind::NotFound;
        if inode(&self.path).map_or_else(gone, |inode| inode != self.inode) {
            let error = Error::unavailable("it was deleted or replaced while in use");
            return Err(error.opening(self.path.display()));
        }
        Ok(())
    }
}

fn inode(path: &Path) -> io::Result<u64> {
    #[cfg(unix)]
    return path.metadata().map(|found| std::os::unix::fs::MetadataExt::ino(&found));
    #[cfg(not(unix))]
    path.metadata().map(|_| 0)
}
