//! Taking requests from a channel or a listener.

use std::io::{Read, Write, read_to_string};
use std::net::{TcpListener, TcpStream};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use iss_core::{Config, Iss};
use iss_pool::{Accepter, Refusal, WorkingGroup};

use crate::support::*;

fn noting() -> (impl Fn(u32) + Send + Sync, Receiver<u32>) {
    let (note, notes) = unbounded();
    (move |number| note.send(number).unwrap(), notes)
}

/// A stuck group that has request 1 in its full queue, and an accepter with request 2 in hand.
fn blocked() -> (WorkingGroup, Latch, Accepter<u32>, Sender<u32>, Receiver<u32>) {
    let group = sized(1, 1).queue_capacity(1).build().unwrap();
    let (stuck, (send, requests), (handler, handled)) =
        (Latch::occupy(&group, 1), bounded(0), noting());
    let accepter = Accepter::channel(requests).start(&group, handler).unwrap();
    (1..=2).for_each(|number| send.send_timeout(number, PATIENCE).unwrap());
    (group, stuck, accepter, send, handled)
}

#[test]
fn a_full_queue_pushes_back_and_refuses_nothing() {
    let (group, stuck, accepter, send, handled) = blocked();
    let events = group.events(1);
    assert!(send.send_timeout(3, 60 * TICK).is_err());
    drop(stuck);
    (3..100).for_each(|number| send.send(number).unwrap());
    drop(send);
    assert_eq!((accepter.join(), events.try_recv().ok()), (None, None));
    drain(&group);
    assert!(handled.try_iter().eq(1..100));
}

#[test]
fn stopping_at_a_full_queue_hands_back_what_it_took() {
    let (group, stuck, accepter, _send, handled) = blocked();
    assert_eq!(accepter.stop(), Some(2));
    drop(stuck);
    drain(&group);
    assert!(handled.try_iter().eq([1]));
}

#[test]
fn a_dropped_accepter_still_sends_what_it_took_and_takes_no_more() {
    let (group, stuck, accepter, send, handled) = blocked();
    drop((accepter, group, stuck));
    assert_eq!((next(&handled), next(&handled)), (1, 2));
    assert!(send.send_timeout(3, PATIENCE).unwrap_err().is_disconnected());
}

#[test]
fn a_shutdown_of_its_destination_ends_it() {
    let (group, _stuck, accepter, _send, _handled) = blocked();
    assert_eq!(group.shutdown(TICK).cancelled, 1);
    assert_eq!(accepter.join(), Some(2));
}

#[test]
fn an_instances_refusals_go_to_the_handler_even_if_it_panics() {
    let iss = Iss::builder(Config::fixed(1).queue_capacity(2)).build().unwrap();
    let ((send, requests), (refuse, refused), (handler, handled)) =
        (unbounded(), unbounded(), noting());
    let builder = Accepter::channel(requests).on_refusal(move |rejected| {
        refuse.send((rejected.reason(), rejected.into_inner())).unwrap();
        panic!("on purpose");
    });
    iss.pause();
    let accepter = builder.start(&iss, handler).unwrap();
    (0..4).for_each(|number| send.send(number).unwrap());
    assert_eq!([next(&refused), next(&refused)], [2, 3].map(|number| (Refusal::QueueFull, number)));
    assert_eq!(iss.shutdown(PATIENCE), Default::default());
    assert!(handled.try_iter().eq(0..2));
    send.send(4).unwrap();
    assert_eq!((accepter.join(), next(&refused)), (None, (Refusal::ShutDown, 4)));
    assert_eq!((iss.status().totals.succeeded, iss.status().totals.refused), (2, 3));
}

#[test]
fn stopping_in_mid_stream_loses_nothing() {
    let group = sized(0, 2).queue_capacity(4).build().unwrap();
    let ((send, requests), (handler, handled)) = (unbounded(), noting());
    (0..5000).for_each(|number| send.send(number).unwrap());
    let accepter = Accepter::channel(requests.clone()).start(&group, handler).unwrap();
    let mut seen = vec![next(&handled)];
    seen.extend(accepter.stop());
    drain(&group);
    seen.extend(handled.try_iter().chain(requests.try_iter()));
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..5000));
}

#[test]
fn connections_block_as_usual_and_an_idle_accepter_stops() {
    let (group, listener) = (group(0, 4), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, (accepted, accepts)) = (listener.local_addr().unwrap(), unbounded());
    let echo = move |mut stream: TcpStream| {
        accepted.send(()).unwrap();
        let mut word = [0; 4];
        stream.read_exact(&mut word).unwrap();
        stream.write_all(&word).unwrap();
    };
    let accepter = Accepter::tcp(listener).start(&group, echo).unwrap();
    let clients = [(); 3].map(|()| TcpStream::connect(address).unwrap());
    (0..3).for_each(|_| next(&accepts));
    assert!(accepter.stop().is_none());
    for mut client in clients {
        client.write_all(b"ping").unwrap();
        assert_eq!(read_to_string(client).unwrap(), "ping");
    }
    drain(&group);
}

#[test]
fn an_instances_maximum_wait_refuses_requests_and_expires_none() {
    let (clock, second) = (iss_core::ManualClock::new(), std::time::Duration::from_secs(1));
    let iss =
        Iss::builder(Config::fixed(1).maximum_wait(second)).clock(clock.clone()).build().unwrap();
    iss.call(|| clock.advance(second)).unwrap();
    let ((send, requests), (refuse, refused), _busy) =
        (unbounded(), unbounded(), iss.try_acquire());
    let builder = Accepter::channel(requests).on_refusal(move |rejected| {
        refuse.send((rejected.reason(), rejected.into_inner())).unwrap()
    });
    let _accepter = builder.start(&iss, |_: u32| ()).unwrap();
    (0..2).for_each(|number| send.send(number).unwrap());
    assert_eq!(next(&refused), (Refusal::WaitTooLong, 1));
    clock.advance(10 * second);
    assert_eq!((iss.status().totals.expired, iss.queued()), (0, 1));
}
