use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use iss_manager::{Iss, Manager};
use tempfile::TempDir;

/// Reached only when a test fails.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct File {
    pub(crate) path: PathBuf,
    _folder: TempDir,
}

impl File {
    pub(crate) fn new(name: &str, contents: impl AsRef<[u8]>) -> File {
        let folder = TempDir::new().unwrap();
        let file = File { path: folder.path().join(name), _folder: folder };
        file.write(contents);
        file
    }

    pub(crate) fn toml(contents: &str) -> File {
        File::new("iss.toml", contents)
    }

    pub(crate) fn write(&self, contents: impl AsRef<[u8]>) {
        std::fs::write(&self.path, contents).unwrap();
    }

    pub(crate) fn load(&self) -> Manager {
        Manager::from_file(&self.path).unwrap()
    }

    pub(crate) fn refusal(&self) -> String {
        Manager::from_file(&self.path).unwrap_err().to_string()
    }
}

#[track_caller]
pub(crate) fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// Takes a slot, and keeps it until the returned sender is dropped.
pub(crate) fn stick(iss: &Iss) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (start, started) = mpsc::channel();
    let job = move || {
        start.send(()).unwrap();
        let _ = released.recv();
    };
    drop(iss.submit(job).unwrap());
    started.recv_timeout(PATIENCE).unwrap();
    release
}

/// The log of the whole test program, from the first call of [`Log::start`].
pub(crate) struct Log(Mutex<Vec<String>>);

static LOG: Log = Log(Mutex::new(Vec::new()));

impl Log {
    pub(crate) fn start() -> &'static Log {
        let _ = log::set_logger(&LOG);
        log::set_max_level(log::LevelFilter::Trace);
        &LOG
    }

    pub(crate) fn about(&self, word: &str) -> String {
        let lines = self.0.lock().unwrap();
        lines.iter().filter(|line| line.contains(word)).cloned().collect()
    }
}

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let line = format!("{} {}\n", record.level(), record.args());
        self.0.lock().unwrap().push(line);
    }

    fn flush(&self) {}
}
