//! The workload on ISS, and the peers that run it as programs of their own (see `benches/peers`).

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use iss_jobs::{JobState, Store};
use iss_manager::{Config, Iss};

pub(super) struct Contender {
    pub name: &'static str,
    /// Its package and variant.
    peer: Option<(&'static str, &'static str)>,
}

const PEERS: [Contender; 4] = [
    Contender { name: "effectum, as shipped", peer: Some(("effectum", "shipped")) },
    Contender { name: "effectum, with WAL", peer: Some(("effectum", "wal")) },
    Contender { name: "apalis, fetching 10 (default)", peer: Some(("apalis", "10")) },
    Contender { name: "apalis, fetching 100", peer: Some(("apalis", "100")) },
];

/// In seconds.
#[derive(Clone, Copy)]
pub(super) struct Times {
    pub submit: f64,
    pub run: f64,
}

fn package_folder(package: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(package)
}

pub(super) fn build_peers() -> Result<[Contender; 4]> {
    for (package, _) in PEERS.iter().filter_map(|contender| contender.peer) {
        let built = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
            .args(["build", "--release", "--locked", "--target-dir", "target"])
            .current_dir(package_folder(package))
            .status()
            .context("cannot run cargo")?;
        ensure!(built.success(), "{package} did not build; --no-peers measures ISS alone");
    }
    Ok(PEERS)
}

impl Contender {
    pub(super) const ISS: Self = Self { name: "ISS", peer: None };

    pub(super) fn run(&self, file: &Path, jobs: usize, concurrency: usize) -> Result<Times> {
        let Some((package, variant)) = self.peer else { return run_iss(file, jobs, concurrency) };
        let output =
            Command::new(package_folder(package).join(format!("target/release/{package}-peer")))
                .arg(variant)
                .arg(file)
                .args([jobs, concurrency].map(|number| number.to_string()))
                .stderr(Stdio::inherit())
                .output()?;
        let text = String::from_utf8(output.stdout)?;
        match text.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?[..] {
            [submit, run] if output.status.success() => Ok(Times { submit, run }),
            _ => bail!("{}", output.status),
        }
    }
}

fn run_iss(file: &Path, jobs: usize, concurrency: usize) -> Result<Times> {
    let store = Store::open(file)?;
    let queue = &store.queue::<usize>("bench")?;
    let began = Instant::now();
    thread::scope(|scope| {
        let producer = |first| {
            let mut share = (first..jobs).step_by(concurrency);
            scope.spawn(move || share.try_for_each(|job| queue.submit(&job).map(drop)))
        };
        let producers: Vec<_> = (0..concurrency).map(producer).collect();
        producers.into_iter().try_for_each(|producer| producer.join().expect("a producer panicked"))
    })?;
    let submit = began.elapsed().as_secs_f64();

    let iss = Iss::builder(Config::fixed(concurrency)).build()?;
    let (left, (last_ran, all_ran)) = (AtomicUsize::new(jobs), crossbeam_channel::unbounded());
    let began = Instant::now();
    let worker = queue.worker(&iss).start(move |_, _| {
        if left.fetch_sub(1, SeqCst) == 1 {
            last_ran.send(())?;
        }
        Ok(())
    })?;
    all_ran.recv()?;
    ensure!(worker.shutdown(Duration::MAX), "a result was not recorded");
    let run = began.elapsed().as_secs_f64();
    iss.shutdown(Duration::MAX);

    let ran_once =
        store.jobs().flatten().filter(|job| (job.state, job.attempts) == (JobState::Succeeded, 1));
    ensure!(ran_once.count() == jobs, "not every job ran once");
    Ok(Times { submit, run })
}
