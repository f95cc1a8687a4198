// SPDX-License-Identifier: GPL-2.0

//! Property tests of the policy module's decision, which needs no kernel.

#[path = "../../../rust/steal/policy.rs"]
mod policy;

use policy::{decide, Core, Decision, Share, Thresholds};
use proptest::{collection::vec, prelude::*, sample::select};

fn thresholds() -> impl Strategy<Value = Thresholds> {
    (0..100u32).prop_flat_map(|low| {
        (low + 1..=100).prop_map(move |high| Thresholds::new(low, high).unwrap())
    })
}

fn steal() -> impl Strategy<Value = Share> {
    prop_oneof![
        (0..=10_000u32).prop_map(Share),
        (0..=100u32).prop_map(Share::percent)
    ]
}

/// As the kernel guarantees, one core is in use.
fn machine() -> impl Strategy<Value = Vec<Core>> {
    let core = select(&[Core::Offline, Core::InUse, Core::Avoided][..]);
    (vec(core, 1..64), any::<usize>()).prop_map(|(mut cores, one)| {
        let one = one % cores.len();
        cores[one] = Core::InUse;
        cores
    })
}

fn count(cores: &[Core], wanted: Core) -> usize {
    cores.iter().filter(|&&core| core == wanted).count()
}

/// Runs one period, and tells whether it changed a core.
fn step(steal: Share, thresholds: Thresholds, cores: &mut [Core]) -> bool {
    let (core, from, to) = match decide(steal, thresholds, cores) {
        Decision::GiveUp(core) => (core, Core::InUse, Core::Avoided),
        Decision::TakeBack(core) => (core, Core::Avoided, Core::InUse),
        _ => return false,
    };
    assert_eq!(cores[core], from);
    cores[core] = to;
    true
}

proptest! {
    #[test]
    fn the_last_core_is_never_given_up(
        thresholds in thresholds(), mut cores in machine(), figures in vec(steal(), 0..200),
    ) {
        for steal in figures {
            step(steal, thresholds, &mut cores);
            prop_assert!(count(&cores, Core::InUse) >= 1);
        }
    }

    #[test]
    fn steady_steal_settles_with_a_period_for_each_core(
        steal in steal(), thresholds in thresholds(), mut cores in machine(),
    ) {
        let (in_use, avoided) = (count(&cores, Core::InUse), count(&cores, Core::Avoided));
        let (changes, settled) = match steal.0 {
            steal if steal > 100 * thresholds.high() => (in_use - 1, 1),
            steal if steal < 100 * thresholds.low() => (avoided, in_use + avoided),
            _ => (0, in_use),
        };
        for period in 0..changes + 3 {
            prop_assert_eq!(step(steal, thresholds, &mut cores), period < changes);
        }
        prop_assert_eq!(count(&cores, Core::InUse), settled);
    }

    /// Steal rises with each core beyond what the pool can serve.
    #[test]
    fn it_settles_where_some_number_of_cores_is_within_the_thresholds(
        thresholds in thresholds(), mut cores in machine(), fits in any::<usize>(),
    ) {
        prop_assume!(thresholds.low() > 0 && thresholds.high() < 100);
        let fits = 1 + fits % (cores.len() - count(&cores, Core::Offline));
        for _ in 0..cores.len() {
            let steal = match count(&cores, Core::InUse) {
                in_use if in_use > fits => 100,
                in_use if in_use < fits => 0,
                _ => thresholds.low(),
            };
            step(Share::percent(steal), thresholds, &mut cores);
        }
        prop_assert_eq!(count(&cores, Core::InUse), fits);
    }

    #[test]
    fn a_share_is_right_to_its_last_digit(part in any::<u64>(), whole in 1..=u64::MAX, shift in 0..64u32) {
        let (part, whole) = (part >> shift, (whole >> shift).max(1));
        let exact = u128::from(part.min(whole)) * 10_000 / u128::from(whole);
        prop_assert!(u128::from(Share::of(part, whole).0).abs_diff(exact) <= 1);
    }
}

#[test]
fn thresholds_must_be_ordered_percentages() {
    let accepted =
        [(0, 100), (5, 5), (6, 5), (2, 101)].map(|(l, h)| Thresholds::new(l, h).is_some());
    assert_eq!(accepted, [true, false, false, false]);
}

#[test]
fn shares_print_as_percentages() {
    assert_eq!(Share::of(1, 16).to_string(), "6.25%");
    assert_eq!(Share::of(1, 0).to_string(), "0.00%");
}
