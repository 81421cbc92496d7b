//! Readings reach the `metrics` crate's recorder.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use iss_manager::{Config, Manager};
use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};

#[derive(Default)]
struct Cells(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

impl Cells {
    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let labels: String =
            key.labels().map(|it| format!(" {}={}", it.key(), it.value())).collect();
        self.0.lock().unwrap().entry(format!("{}{labels}", key.name())).or_default().clone()
    }

    fn read(&self, key: &str) -> u64 {
        self.0.lock().unwrap()[key].load(Relaxed)
    }
}

impl Recorder for Cells {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }
}

#[test]
fn recording_twice_counts_nothing_twice() {
    let (manager, cells) = (Manager::new(), Cells::default());
    let iss = manager.get_with("a", Config::fixed(7)).unwrap();
    for _ in 0..2 {
        iss.call(|| ()).unwrap();
        metrics::with_local_recorder(&cells, || manager.record_metrics());
    }
    assert_eq!(cells.read("iss_jobs_total name=a outcome=succeeded"), 2);
    assert_eq!(f64::from_bits(cells.read("iss_threshold name=a")), 7.0);
}
