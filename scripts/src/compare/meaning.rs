// SPDX-License-Identifier: GPL-2.0

//! Finds the rows whose figures cannot be judged: their unit changes, or they have no direction.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::concerns::Concerns;
use super::difference::Difference;
use super::environment::has_part;
use super::read::{seconds_in, Better, UNDIRECTED};
use super::side::Side;
use super::words::list;

/// A run of fixed length takes as long on both sides, to within this many percent.
const SAME_LENGTH: f64 = 5.0;
/// Only a timer makes every boot take as long to within this factor.
const CLOCKWORK: f64 = 1.002;

/// Every value that each condition has on either side.
type Conditions<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// Leaves out each row whose figures are followed by different units.
fn drop_changed_units(rows: &mut Vec<Difference>, conditions: &Conditions, found: &mut Concerns) {
    for (key, values) in conditions {
        // A campaign joins a boot's values, and puts its workload's name before the key.
        let units = BTreeSet::from_iter(values.iter().flat_map(|value| value.split(", ")));
        let Some(name) = key.strip_suffix(": unit").filter(|_| units.len() > 1) else {
            continue;
        };
        rows.retain(|row| name != row.name && !name.ends_with(&format!(".{}", row.name)));
        found.doubt(format!(
            "{name} is not compared, because the unit of its figure differs between matches: {}; \
             make the tool print one unit",
            list(units)
        ));
    }
}

/// Whether a number in `command` is the length of its run, which may overrun a little.
fn names_length(command: &str, seconds: f64) -> bool {
    let numbers = regex!(r"[ =]-?[a-zA-Z]?([0-9.]+)([smh]?)\b").captures_iter(command);
    numbers
        .map(|found| found.extract().1)
        .any(|[number, unit]| {
            let length = number.parse().unwrap_or(0.0) * seconds_in(unit).unwrap_or(1.0);
            (length..=1.03 * length).contains(&seconds)
        })
}

/// Whether `perf stat` counted for a fixed time. `rates` has the tools that gave a rate.
fn is_timed(command: &str, elapsed: Option<&Difference>, rates: &BTreeSet<&str>) -> bool {
    let ran_a_rate = rates
        .iter()
        .any(|tool| command.trim().is_empty() || command.contains(tool));
    let Some(elapsed) = elapsed else {
        return ran_a_rate || regex!(r"\b(?:sleep|timeout) |--(?:run)?time").is_match(command);
    };
    let boots = || elapsed.boots.iter().flatten().copied();
    let (least, most) = (
        boots().fold(f64::MAX, f64::min),
        boots().fold(0.0, f64::max),
    );
    let by_a_timer = least > 1.0 && least < most && most < CLOCKWORK * least && least.fract() < 0.1;
    elapsed
        .delta_percent
        .is_some_and(|delta| delta.abs() < SAME_LENGTH)
        && (ran_a_rate
            || by_a_timer
            || [elapsed.a, elapsed.b]
                .iter()
                .all(|&it| names_length(command, it)))
}

/// In a fixed time a faster kernel does more work, so it counts more events. The rate of that
/// work can be judged, and the counts cannot.
fn excuse_timed_counts(rows: &mut [Difference], conditions: &Conditions, found: &mut Concerns) {
    let rates = rows.iter().filter(|row| row.better == Better::Higher);
    let rates = BTreeSet::from_iter(rates.filter_map(|row| row.name.split([' ', '/']).next()));
    let by_name: HashMap<_, _> = rows.iter().map(|row| (&*row.name, row)).collect();
    let is_excused = |row: &Difference| {
        let event = row.name.strip_prefix("perf stat ")?;
        let load = event.find(" [").map_or("", |at| &event[at..]);
        let keys = [("", "command"), ("", "options"), (" -x", "options")];
        let keys = keys.map(|(form, key)| format!("perf stat{form}{load}: {key}"));
        let words = keys
            .iter()
            .filter_map(|key| conditions.get(&**key)?.first());
        let command: String = words.map(|words| format!(" {words}")).collect();
        let command = command.replace(" system wide", "");
        let elapsed = by_name.get(&*format!("perf stat elapsed{load}")).copied();
        Some(is_timed(&command, elapsed, &rates) && !event.starts_with("elapsed"))
    };
    let excused = Vec::from_iter(rows.iter().map(|row| is_excused(row) == Some(true)));
    let has_rate = !rates.is_empty();
    let mut names = Vec::new();
    for (row, _) in rows.iter_mut().zip(excused).filter(|(_, excused)| *excused) {
        row.has_direction = false;
        names.push(&row.name);
    }
    if !names.is_empty() {
        let text = format!(
            "counted for a fixed time, in which more may mean more work done, so there is no \
             verdict on {}; compare the workload's own rate",
            list(names)
        );
        found.add(!has_rate, text);
    }
}

pub fn check(rows: &mut Vec<Difference>, a: &Side, b: &Side, found: &mut Concerns) {
    let mut conditions = a.environment();
    for (key, values) in b.environment() {
        conditions.entry(key).or_default().extend(values);
    }
    drop_changed_units(rows, &conditions, found);
    excuse_timed_counts(rows, &conditions, found);

    let undirected = conditions
        .iter()
        .filter(|(key, _)| has_part(key, UNDIRECTED));
    let units = BTreeSet::from_iter(undirected.flat_map(|(_, units)| units.iter().copied()));
    let mut names = Vec::new();
    for row in rows.iter_mut().filter(|row| units.contains(&*row.unit)) {
        row.has_direction = false;
        names.push(row.describe());
    }
    if !names.is_empty() {
        found.doubt(format!(
            "the unit does not say which way is better, so there is no verdict on {}; set \
             \"better\" to \"lower\" or \"higher\"",
            list(names)
        ));
    }
}
