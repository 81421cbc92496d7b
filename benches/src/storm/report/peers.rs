//! The peers, each with the settings that it may be tuned over.

use std::time::Duration;

use crate::control::{Policy, peers};
use crate::storm::Front;

/// What a peer's operator is taken to know. ISS is told none of it.
#[derive(Clone, Copy)]
pub(super) struct Known {
    /// One replica's share of the knee, at the start.
    pub(super) knee: f64,
    pub(super) patience: Duration,
}

pub(super) type Setting = (String, Box<dyn Fn(Known) -> Front + Sync>);

pub(super) struct Peer {
    pub(super) name: &'static str,
    /// The first is how it comes, or how its documentation shows it.
    pub(super) settings: Vec<Setting>,
}

fn setting(name: impl Into<String>, front: impl Fn(Known) -> Front + Sync + 'static) -> Setting {
    (name.into(), Box::new(front))
}

fn as_it_comes(name: &'static str, front: Front) -> Peer {
    Peer { name, settings: vec![setting("nothing set", move |_| front.clone())] }
}

/// ISS under auto, then under band, then every peer but tower's fixed limit.
pub(super) fn all() -> Vec<Peer> {
    let first = [
        as_it_comes("ISS, auto", Front::Iss(Policy::auto())),
        as_it_comes("ISS, band", Front::Iss(Policy::new(Default::default()))),
        as_it_comes("no limit", Front::NoLimit),
        little(),
        codel(),
    ];
    let adaptive = peers::all().into_iter().filter(|peer| peer.name != "band").map(|peer| {
        let all = [("defaults".to_owned(), peer.defaults)].into_iter().chain(peer.settings);
        let settings =
            all.map(|(name, policy)| setting(name, move |_| Front::Adaptive(policy.clone())));
        Peer { name: peer.name, settings: settings.collect() }
    });
    first.into_iter().chain(adaptive).collect()
}

fn little() -> Peer {
    let target = |part| {
        setting(format!("target of patience / {part}"), move |known: Known| {
            Front::Little(known.patience / part)
        })
    };
    Peer { name: "little-loadshedder", settings: [4, 2, 8].map(target).into() }
}

fn codel() -> Peer {
    let mut settings = Vec::new();
    for knees in [1.0, 1.5] {
        let limit = move |known: Known| (knees * known.knee).ceil() as usize;
        let (target, interval) = (Duration::from_millis(5), Duration::from_millis(100));
        settings.push(setting(format!("{knees} x knee, 5 and 100 ms"), move |known| {
            Front::Codel { limit: limit(known), target, interval }
        }));
        settings.push(setting(
            format!("{knees} x knee, patience / 10 and / 2"),
            move |known: Known| {
                let (target, interval) = (known.patience / 10, known.patience / 2);
                Front::Codel { limit: limit(known), target, interval }
            },
        ));
    }
    Peer { name: "CoDel, newest first (a model)", settings }
}
