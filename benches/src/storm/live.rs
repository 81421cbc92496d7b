//! A storm in real time: each request is a task on tokio's threads.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::tally::Fate;
use super::{Clients, Tally};
use crate::random::Random;

/// What came of a storm in real time.
pub(crate) struct LiveRun {
    pub(crate) tally: Tally,
    /// When each answer came, in seconds from the start.
    answers: Vec<f64>,
}

impl LiveRun {
    /// Answers a second over this time.
    pub(crate) fn goodput(&self, time: Range<f64>) -> f64 {
        self.answers.iter().filter(|at| time.contains(at)).count() as f64 / (time.end - time.start)
    }
}

/// When an attempt was sent and when it ended.
type Attempt = (f64, f64, Fate);

/// Sends every request by `send`, whose future says whether it was answered, and is dropped when
/// its client hangs up. It returns once the last request has had its last attempt.
pub(crate) async fn run<F>(
    clients: Clients,
    seed: u64,
    send: impl Fn(&mut Random) -> F + Send + Sync + 'static,
) -> LiveRun
where
    F: Future<Output = bool> + Send,
{
    let (clients, send) = (Arc::new(clients), Arc::new(send));
    let (began, mut random) = (Instant::now(), Random::new(seed));
    let (mut requests, mut due) = (JoinSet::new(), 0.0);
    while let Some(next) = clients.next_arrival(due, &mut random) {
        due = next;
        sleep_until(began + Duration::from_secs_f64(due)).await;
        let (clients, send, random) = (Arc::clone(&clients), Arc::clone(&send), random.fork());
        requests.spawn(async move { request(&clients, began, random, &*send).await });
    }

    let mut run = LiveRun { tally: Tally::new(&clients), answers: Vec::new() };
    for attempts in requests.join_all().await {
        for &(sent, ended, fate) in &attempts {
            run.tally.note_attempt(sent, ended, fate);
            run.answers.extend((fate == Fate::Answered).then_some(ended));
        }
        run.tally.note_request(attempts[0].0, attempts[attempts.len() - 1].2);
    }
    run
}

async fn request<F: Future<Output = bool>>(
    clients: &Clients,
    began: Instant,
    mut random: Random,
    send: impl Fn(&mut Random) -> F,
) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    loop {
        let patience = Duration::from_secs_f64(clients.draw_patience(&mut random));
        let sent = began.elapsed().as_secs_f64();
        let fate = match timeout(patience, send(&mut random)).await {
            Ok(true) => Fate::Answered,
            Ok(false) => Fate::Refused,
            Err(_) => Fate::HungUp,
        };
        attempts.push((sent, began.elapsed().as_secs_f64(), fate));
        if fate == Fate::Answered || attempts.len() > clients.retries {
            return attempts;
        }
        sleep(Duration::from_secs_f64(clients.draw_pause(&mut random))).await;
    }
}
