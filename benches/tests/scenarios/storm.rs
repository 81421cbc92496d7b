//! The targets of `cargo xtask bench storm`, on seeds that nothing was tuned on. Each run sends up to
//! millions of requests, so `.ci/run` runs these in release mode.

use iss_benches::control::Policy;
use iss_benches::storm::{Family, Front, Storm, Tally, simulate};
use iss_benches::summary::Summary;

/// Each back end twice each way.
fn storms(family: &str) -> impl Iterator<Item = Storm> {
    let family = Family::named(family).unwrap();
    (6_000_000..6_000_028).map(move |seed| family.draw(seed))
}

fn through_auto(family: &str) -> Vec<(Storm, Tally)> {
    let run = |storm: Storm| {
        let tally = simulate(&storm, &Front::Iss(Policy::auto())).tally;
        (storm, tally)
    };
    storms(family).map(run).collect()
}

fn goodput(runs: &[(Storm, Tally)]) -> Summary {
    Summary::of(runs.iter().map(|(storm, tally)| tally.goodput() / storm.scored.peak))
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn goodput_holds_under_lasting_overload_and_after_capacity_falls() {
    for family in ["lasting overload", "capacity falls"] {
        let runs = through_auto(family);
        let goodput = goodput(&runs);
        assert!(goodput.mean() >= 0.92 && goodput.quantile(0.0) >= 0.75, "{family}: {goodput:?}");
        let is_quick = |(storm, tally): &(Storm, Tally)| {
            tally.median_response() < storm.clients.patience / 2.0
        };
        assert!(runs.iter().all(is_quick), "{family}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn requests_succeed_after_a_spike_and_are_seldom_refused_at_the_usual_load() {
    let mean = |family, read: fn(&Tally) -> f64| {
        Summary::of(through_auto(family).iter().map(|(_, tally)| read(tally))).mean()
    };
    let (succeeded, refused) =
        (mean("after a spike", Tally::succeeded), mean("usual load", Tally::refused));
    assert!(succeeded >= 0.97 && refused < 0.005, "{succeeded} succeeded, {refused} refused");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn eight_replicas_keep_their_goodput() {
    let goodput = goodput(&through_auto("eight replicas"));
    assert!(goodput.mean() >= 0.9, "{goodput:?}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn the_simulator_collapses_with_no_limit_and_reaches_the_peak_at_the_knee() {
    for storm in storms("lasting overload").filter(|storm| !storm.drops_abandoned).take(7) {
        let share = |front| simulate(&storm, &front).tally.goodput() / storm.scored.peak;
        let (unlimited, at_knee) = (share(Front::NoLimit), share(Front::Tower(storm.first.knee)));
        assert!(unlimited < 0.1 && (0.75..1.03).contains(&at_knee), "{unlimited}, {at_knee}");
    }
}
