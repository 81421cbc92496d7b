//! Random operations in virtual time, against a model that keeps everything in plain lists.

use std::task::Poll;

use iss_core::{Acquire, Config, Execution, Permit, Priority, Refusal, Request, RequestState};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

const PRIORITIES: [Priority; 3] = [Priority::High, Priority::Normal, Priority::Low];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Door {
    Execute,
    Submit,
    Acquire,
}

#[derive(Clone, Debug)]
enum Operation {
    Send {
        door: Door,
        priority: usize,
        deadline: Option<u64>,
    },
    /// Cancels a request, or drops a future or its permit.
    GiveUp(prop::sample::Index),
    RunOneJob,
    Advance(u64),
    Pause,
    Resume,
    Pin(usize),
}

fn operation() -> impl Strategy<Value = Operation> {
    let door = prop::sample::select(vec![Door::Execute, Door::Submit, Door::Acquire]);
    let send = (door, 0..3_usize, prop::option::weighted(0.3, 0..20_u64));
    prop_oneof![
        10 => send.prop_map(|(door, priority, deadline)| Operation::Send { door, priority, deadline }),
        6 => any::<prop::sample::Index>().prop_map(Operation::GiveUp),
        5 => Just(Operation::RunOneJob),
        2 => (0..8_u64).prop_map(Operation::Advance),
        1 => Just(Operation::Pause),
        2 => Just(Operation::Resume),
        1 => (1..5_usize).prop_map(Operation::Pin),
    ]
}

struct Job {
    on_worker: bool,
    priority: usize,
    due: Option<u64>,
    state: RequestState,
}

#[derive(Default)]
struct Model {
    jobs: Vec<Job>,
    line: Vec<usize>,
    /// Jobs with a slot that wait for the test to run a worker.
    ready: Vec<usize>,
    threshold: usize,
    workers: usize,
    capacity: usize,
    paused: bool,
    now: u64,
}

impl Model {
    fn running(&self) -> usize {
        self.jobs.iter().filter(|job| job.state == RequestState::Running).count()
    }

    fn has_room(&self, on_worker: bool) -> bool {
        !self.paused
            && self.running() < self.threshold
            && (!on_worker || self.ready.len() < self.workers)
    }

    fn start(&mut self, number: usize) {
        self.jobs[number].state = RequestState::Running;
        self.ready.extend(self.jobs[number].on_worker.then_some(number));
    }

    /// Returns whether the job is accepted.
    fn send(&mut self, door: Door, priority: usize, deadline: Option<u64>) -> bool {
        let place =
            self.line.iter().filter(|&&other| self.jobs[other].priority <= priority).count();
        let (number, due) = (self.jobs.len(), deadline.map(|deadline| self.now + deadline));
        let on_worker = door != Door::Acquire;
        let mut job = Job { on_worker, priority, due, state: RequestState::Queued };
        if door == Door::Execute && place == 0 && self.has_room(false) {
            job.state = RequestState::Finished;
            self.jobs.push(job);
        } else if place == 0 && self.has_room(on_worker) {
            self.jobs.push(job);
            self.start(number);
        } else if self.line.len() < self.capacity {
            self.jobs.push(job);
            self.line.insert(place, number);
        }
        self.jobs.len() > number
    }

    fn settle(&mut self) {
        for job in self.jobs.iter_mut().filter(|job| job.state == RequestState::Queued) {
            if job.due.is_some_and(|due| due <= self.now) {
                job.state = RequestState::Expired;
            }
        }
        self.line.retain(|&number| self.jobs[number].state == RequestState::Queued);
        while self.line.first().is_some_and(|&head| self.has_room(self.jobs[head].on_worker)) {
            let head = self.line.remove(0);
            self.start(head);
        }
    }
}

enum Handle {
    Request(Request<()>),
    Waiting(Acquire),
    Permit(#[expect(dead_code)] Permit),
    Ended(RequestState),
}

impl Handle {
    fn state_and_position(&mut self) -> (RequestState, Option<usize>) {
        match self {
            Self::Request(request) => (request.state(), request.position()),
            Self::Permit(_) => (RequestState::Running, None),
            Self::Ended(state) => (*state, None),
            Self::Waiting(acquire) => {
                *self = match poll(acquire) {
                    Poll::Pending => return (RequestState::Queued, acquire.position()),
                    Poll::Ready(Ok(permit)) => Self::Permit(permit),
                    Poll::Ready(Err(Refusal::Expired)) => Self::Ended(RequestState::Expired),
                    Poll::Ready(Err(_)) => Self::Ended(RequestState::Cancelled),
                };
                self.state_and_position()
            }
        }
    }
}

fn check(threshold: usize, workers: usize, capacity: usize, operations: Vec<Operation>) {
    let config = Config::fixed(threshold).maximum_active_workers(workers).queue_capacity(capacity);
    let ((iss, clock, executor), trace) = (ByHand::instance(config), Trace::default());
    let mut model = Model { threshold, workers, capacity, ..Model::default() };
    let (mut handles, mut ran) = (Vec::new(), Vec::new());

    for operation in operations {
        match operation {
            Operation::Send { door, priority, deadline } => {
                let number = handles.len();
                let options = iss.job().priority(PRIORITIES[priority]);
                let options = options.deadline(deadline.map_or(std::time::Duration::MAX, ms));
                let handle = match door {
                    Door::Submit => options.submit(trace.job(number)).ok().map(Handle::Request),
                    Door::Execute => {
                        options.execute(trace.job(number)).ok().map(|sent| match sent {
                            Execution::Finished(_) => Handle::Ended(RequestState::Finished),
                            Execution::Queued(request) => Handle::Request(request),
                        })
                    }
                    Door::Acquire => {
                        let mut handle = Handle::Waiting(options.acquire());
                        (handle.state_and_position().0 != RequestState::Cancelled).then_some(handle)
                    }
                };
                assert_eq!(handle.is_some(), model.send(door, priority, deadline));
                let ran_inline =
                    model.jobs.get(number).is_some_and(|job| job.state == RequestState::Finished);
                ran.extend(ran_inline.then_some(number));
                handles.extend(handle);
            }
            Operation::GiveUp(_) if handles.is_empty() => {}
            Operation::GiveUp(index) => {
                // Recent jobs are the likeliest to be still in the gate.
                let number = handles.len() - 1 - index.index(handles.len().min(12));
                let job = &mut model.jobs[number];
                let was_queued = job.state == RequestState::Queued;
                if was_queued || (!job.on_worker && job.state == RequestState::Running) {
                    job.state = RequestState::Cancelled;
                }
                match &handles[number] {
                    Handle::Request(request) => assert_eq!(request.cancel(), was_queued),
                    Handle::Ended(_) => {}
                    _ => handles[number] = Handle::Ended(RequestState::Cancelled),
                }
            }
            Operation::RunOneJob if model.ready.is_empty() => {}
            Operation::RunOneJob => {
                executor.worker().expect("a ready job has a worker coming").run_one();
                let number = model.ready.remove(0);
                model.jobs[number].state = RequestState::Finished;
                ran.push(number);
            }
            Operation::Advance(millis) => {
                clock.advance(ms(millis));
                model.now += millis;
            }
            Operation::Pause => (model.paused, ()) = (true, iss.pause()),
            Operation::Resume => (model.paused, ()) = (false, iss.resume()),
            Operation::Pin(to) => (model.threshold, ()) = (to, iss.pin(to).unwrap()),
        }
        model.settle();
        assert_eq!((iss.running(), iss.queued()), (model.running(), model.line.len()));
        assert_eq!(trace.list(), ran);
        for (number, handle) in handles.iter_mut().enumerate() {
            let position = model.line.iter().position(|&other| other == number);
            assert_eq!(handle.state_and_position(), (model.jobs[number].state, position));
        }
    }
    assert_eq!(iss.shutdown(std::time::Duration::ZERO).still_running, {
        model.paused = false;
        model.settle();
        model.running()
    });
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 300, ..ProptestConfig::default()
    })]

    #[test]
    fn the_gate_does_what_the_model_does(
        threshold in 1..4_usize,
        workers in 1..4_usize,
        capacity in 0..16_usize,
        operations in prop::collection::vec(operation(), 1..150),
    ) {
        check(threshold, workers, capacity, operations);
    }
}
