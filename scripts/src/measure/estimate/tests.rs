// SPDX-License-Identifier: GPL-2.0

use proptest::prelude::*;
use serde_json::{json, Value};

use super::weights::{Probe, Weight};
use super::*;
use crate::results::{Results, Row, INSTRUCTIONS};

fn counted(instructions: f64, events: Value) -> Row {
    let mut row = Row::new("stock", "syscall", instructions, INSTRUCTIONS);
    row.events = serde_json::from_value(events).unwrap();
    row
}

/// What the module would report on a machine where `price` is the weight of an event, in a chain
/// or not.
fn machine(price: impl Fn(&str, bool) -> f64) -> Results {
    let row = |probe: Probe| {
        let holds = probe.holds.iter();
        let cycles = holds.map(|(event, count)| count * price(event, probe.chained));
        Row::new("7.3.8", &probe.benchmark, cycles.sum(), "cycles")
    };
    let weights = Weights::published().entries.into_iter();
    let rows = weights.flat_map(|weight| weight.probes).map(row).collect();
    let environment = json!({"processor": "POWER10", "emulated": false});
    Results::new(environment.as_object().unwrap().clone(), rows)
}

fn load(text: &str) -> Result<Weights> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    measured::load(file.path())
}

#[test]
fn a_row_costs_its_instructions_and_its_events() {
    let row = counted(100.0, json!({"sync": 2, "larx": 1, "unpriced": 9}));
    let cycles = Weights::published().cycles(&row).unwrap();
    assert_eq!([cycles.low, cycles.high].map(f64::round), [165.0, 365.0]);
}

#[test]
fn an_event_that_one_side_lacks_is_priced_on_neither() {
    let weights = Weights::published();
    let saved = counted(100.0, json!({"sync": 1}));
    let [few, many] = [0, 4].map(|n| counted(100.0, json!({"sync": 1, "mispredictions": n})));
    assert_eq!(weights.ratio(&saved, &many), Some(Span::around([1.0])));
    assert_eq!(weights.ratio(&many, &saved), Some(Span::around([1.0])));
    assert!(weights.ratio(&few, &many).unwrap().low > 1.3);
}

#[test]
fn only_counted_events_are_priced() {
    let weights = Weights::published();
    let bare = Row::new("stock", "rcu", 53.0, INSTRUCTIONS);
    let timed = Row {
        unit: "ns".into(),
        ..counted(100.0, json!({"sync": 1}))
    };
    let nothing = counted(0.0, json!({"sync": 0}));
    assert_eq!([&bare, &timed].map(|row| weights.cycles(row)), [None; 2]);
    assert_eq!(weights.ratio(&nothing, &nothing), None);
}

#[test]
fn a_probe_holds_its_event_and_only_earlier_ones() {
    let mut known = Vec::new();
    for weight in Weights::published().entries {
        known.push(weight.event.clone());
        assert!(weight.cycles.low <= weight.cycles.high);
        for Probe { holds, .. } in &weight.probes {
            assert!(holds.contains_key(&weight.event), "{}", weight.event);
            assert!(holds.keys().all(|event| known.contains(event)), "{holds:?}");
        }
    }
}

#[test]
fn a_machines_weights_are_recovered_from_its_benchmarks() {
    let price = |event: &str, chained| match event {
        INSTRUCTIONS if chained => 2.0,
        INSTRUCTIONS => 0.25,
        _ => event.len() as f64,
    };
    let text = serde_json::to_string_pretty(&machine(price)).unwrap();
    let weights = load(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let published = Weights::published().entries;
    for (Weight { event, cycles, .. }, default) in weights.entries.iter().zip(published) {
        let expected = match event.as_str() {
            "rfid" | "icache_misses" | "dcache_misses" | "mispredictions" => default.cycles,
            _ => Span::around([price(event, false), price(event, true)]),
        };
        assert_eq!(*cycles, expected, "{event}");
    }
    assert!(weights.note().contains("measured on POWER10"));
}

#[test]
fn a_bad_weights_file_is_refused_with_its_cause() {
    let spoiled = |spoil: fn(&mut Results)| {
        let mut results = machine(|_, _| 1.0);
        spoil(&mut results);
        serde_json::to_string(&results).unwrap()
    };
    for (text, cause) in [
        (
            spoiled(|r| r.environment["emulated"] = true.into()),
            "emulator",
        ),
        (spoiled(|r| r.results[0].unit = "ns".into()), "not cycles"),
        (spoiled(|r| r.results[3].value = -1.0), "negative"),
        (spoiled(|r| r.results[3].value = 0.0), "impossible"),
        (spoiled(|r| r.results[3].value = 1e300), "impossible"),
        (
            spoiled(|r| drop(r.results.remove(0))),
            "event_add is missing",
        ),
        (spoiled(|_| ())[..500].into(), "line 1"),
    ] {
        let err = load(&text).unwrap_err();
        assert!(err.is::<crate::error::BadInput>());
        assert!(format!("{err:#}").contains(cause), "{err:#}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn a_ratio_spans_every_choice_of_weights(counts in prop::array::uniform8(1.0..500.0)) {
        let mut weights = Weights::published();
        weights.entries.retain(|w| [INSTRUCTIONS, "loads", "sync", "spr"].contains(&&*w.event));
        let row = |n: &[f64]| counted(n[0], json!({"loads": n[1], "sync": n[2], "spr": n[3]}));
        let (a, b) = (row(&counts[..4]), row(&counts[4..]));
        let at = |row, corner: u32| {
            weights.price(&weights.counts(row, row).unwrap(), |i| corner >> i & 1 == 1)
        };
        let expected = Span::around((0..16).map(|corner| at(&b, corner) / at(&a, corner)));
        let ratio = weights.ratio(&a, &b).unwrap();
        prop_assert_eq!(format!("{ratio:.9?}"), format!("{expected:.9?}"));
    }
}
