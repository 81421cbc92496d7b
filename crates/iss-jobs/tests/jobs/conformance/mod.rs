//! What every back end must do. A lease or back-off of zero stands for one that has run out.

mod leases;
mod life;

use std::time::Duration;

use iss_jobs::channel::{Ending, Exchange, Lease, Reply, Report, Submission, Upkeep};
use iss_jobs::{JobId, JobState, Store};

const HOUR: Duration = Duration::from_secs(3600);
const QUEUE: &str = "plates: µ {7}";

macro_rules! on_each_back_end {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[test]
            fn $test() {
                let (store, _folder) = crate::support::sqlite();
                super::$test(&super::Driver(store));
            }
        )*}

        #[cfg(feature = "redis")]
        mod redis {$(
            #[test]
            #[ignore = "needs redis-server"]
            fn $test() {
                let server = crate::redis_server::RedisServer::start(crate::redis_server::DURABLE);
                super::$test(&super::Driver(iss_jobs::Store::open(server.url()).unwrap()));
            }
        )*}
    };
}
use on_each_back_end;

/// Plays producers and workers by hand.
struct Driver(Store);

fn job() -> Submission {
    Submission { queue: QUEUE.into(), payloads: vec![b"1".into()], ..Submission::default() }
}

fn exchange() -> Exchange {
    Exchange { queue: QUEUE.into(), lease: HOUR, ..Exchange::default() }
}

fn report(lease: Lease, ending: Ending) -> Report {
    Report { lease, ending, exit_code: None, error: None }
}

impl Driver {
    fn submit(&self, job: Submission) -> JobId {
        self.0.channel().submit(job).unwrap()[0]
    }

    fn send(&self, exchange: Exchange) -> Reply {
        self.0.channel().exchange(&exchange).unwrap()
    }

    fn upkeep(&self, held: &[Lease]) -> Reply {
        let upkeep = Some(Upkeep { held: held.into(), retention: Duration::MAX });
        self.send(Exchange { upkeep, ..exchange() })
    }

    fn take(&self, lease: Duration) -> Option<Lease> {
        self.upkeep(&[]);
        self.send(Exchange { take: 1, lease, ..exchange() }).taken.pop().map(|(lease, _)| lease)
    }

    /// Says whether the report was recorded.
    fn end(&self, lease: Lease, ending: Ending) -> bool {
        let refused =
            self.send(Exchange { reports: vec![report(lease, ending)], ..exchange() }).refused;
        assert!(refused.is_empty() || refused == [lease]);
        refused.is_empty()
    }

    fn state(&self, id: JobId) -> (JobState, u32) {
        self.0.job(id).map(|job| (job.state, job.attempts)).unwrap()
    }
}
