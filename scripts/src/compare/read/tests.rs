// SPDX-License-Identifier: GPL-2.0

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

/// Each fixture, with its count of figures and one of them.
const FIXTURES: [(&str, usize, &str, f64); 19] = [
    ("written/stress-ng-new.log", 1, "stress-ng kill", 120000.0),
    ("real/stress-ng.log", 3, "stress-ng switch", 66896.04),
    (
        "real/stress-ng-timestamp.log",
        1,
        "stress-ng kill",
        21471.16,
    ),
    (
        "real/stress-ng-log-brief.log",
        1,
        "stress-ng kill",
        20048.51,
    ),
    ("real/stress-ng.yaml", 3, "stress-ng get", 771.472663),
    ("real/hackbench.log", 1, "hackbench process g=2", 0.171),
    (
        "real/hackbench-threads.log",
        1,
        "hackbench threaded g=1",
        0.04,
    ),
    (
        "real/perf-bench-messaging.log",
        1,
        "messaging process g=1",
        0.094,
    ),
    ("real/tbench.log", 1, "tbench clients=1", 211.407),
    ("real/cyclictest.json", 3, "cyclictest avg", 88.735219),
    ("real/cyclictest-ns.json", 3, "cyclictest max", 4609.168),
    ("real/perf-sched.log", 4, "sched total delay", 6.042),
    ("written/stress-ng-old.log", 1, "stress-ng kill", 120000.0),
    ("written/hackbench-old.log", 1, "hackbench 400 tasks", 1.25),
    ("written/schbench-old.log", 4, "schbench latency p99", 600.0),
    ("written/schbench.log", 9, "schbench wakeup p99", 44.0),
    ("written/tbench-machine.log", 1, "tbench clients=64", 1.25e6),
    (
        "written/perf-sched-7.3.log",
        4,
        "sched total delay",
        200.501,
    ),
    ("written/results.json", 3, "kill", 800.0),
];

fn fixture(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/logs");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

fn any_fixture() -> impl Strategy<Value = String> {
    proptest::sample::select(FIXTURES.map(|(name, ..)| fixture(name)).to_vec())
}

fn figures(text: &str) -> Vec<Figure> {
    parse(text.as_bytes(), None).unwrap().figures
}

fn error(text: &str) -> String {
    format!("{:#}", parse(text.as_bytes(), None).unwrap_err())
}

#[test]
fn every_fixture_gives_its_figures() {
    for (file, count, name, value) in FIXTURES {
        let figures = figures(&fixture(file));
        assert_eq!(figures.len(), count, "{file}");
        let found = figures.iter().find(|f| f.name == name).expect(file);
        assert!(
            (found.value / value - 1.0).abs() < 1e-7,
            "{file}: {found:?}"
        );
    }
}

#[test]
fn one_console_log_can_hold_every_tool_twice() {
    let all = FIXTURES.map(|(name, ..)| fixture(name)).join("# next\n");
    let count: usize = FIXTURES.iter().map(|(_, count, ..)| count).sum();
    assert_eq!(figures(&all.repeat(2)).len(), 2 * count);
}

#[test]
fn an_old_schbench_run_gives_its_last_block() {
    let block = |(seconds, p99)| {
        format!("Latency percentiles (usec) runtime {seconds} (s)\n*99.0th: {p99}\nmin=1, max=9\n")
    };
    let log = [(10, 1), (20, 2), (20, 3), (20, 4), (10, 5), (20, 6)].map(block);
    let values: Vec<_> = figures(&log.concat()).iter().map(|f| f.value).collect();
    assert_eq!(values, [3.0, 4.0, 6.0]);
}

#[test]
fn errors_name_the_cause() {
    let changed = |file, from, to| fixture(file).replace(from, to);
    for (text, cause) in [
        (" \r\n".to_owned(), "empty"),
        ("Time: 12:30\n".to_owned(), "unknown format"),
        ("Time: 0,171\n".to_owned(), "not a number"),
        ("T: 0 (21) P: 0 I:1000\n".to_owned(), "--json"),
        (
            changed("real/stress-ng.log", " 8414 ", " 0 "),
            "no operations",
        ),
        (
            changed("real/stress-ng.yaml", "ops: 772", "ops: 0"),
            "no operations",
        ),
        (
            changed("real/stress-ng.log", "   771.47", "\n771.47"),
            "wrapped",
        ),
        (
            changed("real/stress-ng.log", "1 get", "1 get, 1 cpu"),
            "for cpu",
        ),
        (
            changed("real/perf-sched.log", "|        6 |", "| 5 |"),
            "missing",
        ),
        (
            changed("real/cyclictest.json", "code\": 0", "code\": 1"),
            "failed",
        ),
        (
            changed("written/results.json", "n\": 1", "n\": 2"),
            "version is 2",
        ),
    ] {
        assert!(error(&text).contains(cause), "{}", error(&text));
    }
}

/// A cut file gives an error, or only figures that the whole file gives.
#[test]
fn no_cut_gives_a_wrong_figure() {
    for (file, ..) in FIXTURES {
        let text = fixture(file);
        let whole = figures(&text);
        for end in 0..text.len() {
            if let Ok(log) = parse(&text.as_bytes()[..end], None) {
                assert_eq!(log.figures, whole, "{file} cut at {end}");
            }
        }
    }
}

#[test]
fn a_pattern_reads_each_match() {
    let pattern = Pattern::new("^rate ([0-9.]+)", "mine", "ops/s", None).unwrap();
    let log = parse(b"> rate 1.5\r\n> rate 2\r\n", Some(&pattern)).unwrap();
    let found: Vec<_> = log.figures.iter().map(|f| (f.value, f.better)).collect();
    assert_eq!(found, [(1.5, Better::Higher), (2.0, Better::Higher)]);
    assert!(parse(b"nothing\n", Some(&pattern)).is_err());
    let tabbed = Pattern::new(r"^\trate\t([0-9]+)", "mine", "ops/s", None).unwrap();
    assert_eq!(
        parse(b"\trate\t7\n", Some(&tabbed)).unwrap().figures[0].value,
        7.0
    );
    assert!(Pattern::new("no group", "mine", "s", None).is_err());
}

#[test]
fn an_oversized_file_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_BYTES + 1).unwrap();
    let error = contents(file.path()).unwrap_err().to_string();
    assert!(error.contains("16 MiB"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn consoles_and_mail_change_nothing(
        text in any_fixture(),
        quote in "(> ?){0,3}",
        stamp in r"|\[12:01:02\] |Dec 25 12:01:02 lpar sh\[7\]: |\[    5\.000001\] ",
        newline in "\n|\r\n|\r\r\n",
        colour: bool,
    ) {
        let (on, off) = if colour { ("\x1b[1;32m", "\x1b[0m") } else { ("", "") };
        let lines = text.lines().map(|line| format!("{quote}{stamp}{on}{line}{off}{newline}"));
        let mail = format!("\u{feff}On Monday, you wrote:\n{}\nThanks\n", lines.collect::<String>());
        prop_assert_eq!(figures(&mail), figures(&text));
    }

    #[test]
    fn a_kernel_message_anywhere_changes_nothing(
        text in any_fixture(),
        at: proptest::sample::Index,
    ) {
        let (head, tail) = text.split_at(at.index(text.len()));
        let noisy = format!("{head}[  812.004211] hrtimer: interrupt took 9000 ns\r\n{tail}");
        prop_assert_eq!(figures(&noisy), figures(&text));
    }

    #[test]
    fn damage_gives_an_error_or_finite_figures(
        text in any_fixture(),
        damage: Vec<(proptest::sample::Index, u8)>,
    ) {
        let mut bytes = text.into_bytes();
        for (at, byte) in damage.iter().take(8) {
            *at.get_mut(&mut bytes) = *byte;
        }
        if let Ok(log) = parse(&bytes, None) {
            prop_assert!(log.figures.iter().all(|figure| figure.value.is_finite()));
        }
    }

    #[test]
    fn any_rate_comes_back(rate in 1e-2..1e9f64) {
        let tbench = format!("Throughput {rate:e} MB/sec  4 clients  4 procs\n");
        prop_assert_eq!(figures(&tbench)[0].value, rate);
        let stress = fixture("written/stress-ng-old.log").replace("120000.00", &rate.to_string());
        prop_assert_eq!(figures(&stress)[0].value, rate);
    }
}
