// SPDX-License-Identifier: GPL-2.0

use clap::Parser;

use super::*;
use crate::report::WIDTH;

#[derive(Parser)]
struct ViewOnly {
    #[command(flatten)]
    args: ViewArgs,
}

fn counted(kernel: &str, name: &str, value: f64) -> Row {
    Row::new(kernel, name, value, INSTRUCTIONS)
}

fn with_events(row: Row, sync: f64, larx: f64) -> Row {
    row.with_events([
        ("sync", sync),
        ("lwsync", 1.0),
        ("isync", 0.0),
        ("larx", larx),
    ])
}

fn viewed<T>(options: &str, rows: &[Row], look: impl Fn(&View, &Results, &Grid) -> T) -> T {
    let args = ViewOnly::parse_from(["lab"].into_iter().chain(options.split_whitespace())).args;
    let results = Results::new(Default::default(), rows.to_vec());
    look(
        &args.open(&[]).unwrap(),
        &results,
        &Grid::new(rows).unwrap(),
    )
}

/// The output, with one space between columns.
fn shown(options: &str, rows: &[Row]) -> String {
    let page = viewed(options, rows, |view, results, grid| {
        let document = view.document(results, grid, "Counts.").unwrap();
        document.render(view.args.format).unwrap()
    });
    let line = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ") + "\n";
    page.lines().map(line).collect()
}

fn breaches(options: &str, rows: &[Row]) -> Result<Vec<String>> {
    viewed(options, rows, |view, _, grid| {
        Ok(view.args.fail_above.unwrap().breaches(view.excesses(grid)?))
    })
}

#[track_caller]
fn assert_has(page: &str, parts: &[&str]) {
    for part in parts {
        assert!(page.contains(part), "no {part:?} in\n{page}");
    }
}

#[test]
fn rows_that_lts_lacks_have_ratios_to_floor() {
    let rows = [
        counted("stock", "rcu", 30.0),
        counted("floor", "rcu", 10.0),
        counted("stock", "kill", 1000.0),
        counted("floor", "kill", 900.0),
        counted("lts", "kill", 800.0).with_user(200.0),
    ];
    let expected = [
        "ratio to floor\n\nname stock floor\nrcu 30 (3.000) 10\n",
        "ratio to lts\n\nname stock floor lts user\nkill 1000 (1.250) 900 (1.125) 800 20%\n",
    ];
    assert_has(&shown("", &rows), &expected);
    assert_has(
        &shown("--baseline stock", &rows),
        &["kill 1000 900 (0.900) 800 (0.800)\n"],
    );
}

#[test]
fn many_kernels_stay_side_by_side() {
    let kernels = ["lts", "floor", "floor-general", "stock", "paca", "tuned"];
    let rows = Vec::from_iter(
        (10..)
            .zip(kernels)
            .map(|(n, k)| counted(k, "kill", 1e3 * f64::from(n))),
    );
    let expected = [
        "kill 10000 11000 12000 13000 14000 15000\n",
        "kill 1.100 1.200 1.300 1.400 1.500\n",
        "Ratio to floor-general",
        "kill 0.833 0.917 1.083 1.167 1.250\n",
    ];
    let page = shown("", &rows);
    assert_has(&page, &expected);
    assert!(page.lines().all(|line| line.len() <= WIDTH));
}

#[test]
fn the_spread_of_samples_is_shown() {
    let rows = [Row::median(
        "a",
        "kill",
        vec![99.0, 100.0, 102.0],
        INSTRUCTIONS,
    )];
    assert_has(&shown("", &rows), &["kill -1.0 +2.0\n"]);
}

#[test]
fn events_are_brief_unless_all_are_wanted() {
    let rows = [
        with_events(counted("lts", "kill", 343.0), 0.0, 0.0),
        with_events(counted("tuned", "kill", 343.0), 2.0, 1.0),
    ];
    let page = shown("", &rows);
    assert_has(&page, &["kill 1 / 0 3 / 1\n"]);
    assert!(!page.contains("Events of") && !page.contains("stimate"));
    for option in ["--estimate", "--events"] {
        let expected = [
            "Estimated cycles on lts",
            "an estimate",
            "Warning: some saved counts",
        ];
        assert_has(&shown(option, &rows), &expected);
    }
    assert_has(
        &shown("--events", &rows),
        &["Events of kill", "\nsync 0 2\n"],
    );
    assert_has(&shown("--format json", &rows), &["estimated_cycles"]);
    assert_has(
        &shown("--format csv", &rows),
        &["value,unit\nlts,kill,343,instructions\n"],
    );
    assert_has(
        &shown("--format csv --events", &rows),
        &["isync,larx,lwsync,sync\n", ",0,1,1,2\n"],
    );
}

#[test]
fn the_estimate_of_a_mean_is_the_mean_of_the_estimates() {
    let rows = [("a", 100.0, 100.0), ("b", 200.0, 800.0)].map(|(kernel, open, stat)| {
        let priced = |name, value| counted(kernel, name, value).with_events([("sync", 0.0)]);
        let mean = counted(kernel, "geomean", 1.0).with_members(["open", "stat"]);
        [priced("open", open), priced("stat", stat), mean]
    });
    assert_has(
        &shown("--estimate", rows.as_flattened()),
        &[" 2.00\nstat ", " 8.00\ngeomean ", " 4.00\n"],
    );
}

#[test]
fn the_ratio_of_all_instructions_is_beside_the_kernels() {
    let rows = |kernel, open, stat| {
        let row = |name, value| counted(kernel, name, value).with_user(100.0);
        let mean = counted(kernel, "geomean", f64::sqrt(open * stat));
        [
            row("open", open),
            row("stat", stat),
            mean.with_members(["open", "stat"]),
        ]
    };
    let mut rows = vec![rows("lts", 100.0, 100.0), rows("tuned", 28.0, 100.0)];
    let expected = [
        "name lts tuned all user\nopen 100 28 (0.280) 0.640 50%\n",
        "geomean 100 52.92 (0.529) 0.800 -\n",
    ];
    assert_has(&shown("", rows.as_flattened()), &expected);
    let said = breaches("--fail-above -1 --judge all", rows.as_flattened()).unwrap();
    assert_eq!(said.len(), 1);
    assert_has(&said[0], &["stat costs 200 user and kernel instructions"]);

    for kernel in ["a", "b", "c"] {
        let renamed = |row| Row {
            kernel: kernel.into(),
            ..row
        };
        rows.push(rows[1].clone().map(renamed));
    }
    let expected = "together to lts\n\nname tuned a b c\nopen 0.640 0.640 0.640 0.640\n";
    assert_has(&shown("", rows.as_flattened()), &[expected]);
}

/// `open` on `lts` and on `tuned`, with so many of each modelled event.
fn modelled(counts: [f64; 2]) -> [Row; 2] {
    [("lts", counts[0]), ("tuned", counts[1])].map(|(kernel, n)| {
        let events = ["icache_misses", "dcache_misses", "mispredictions"].map(|key| (key, n));
        counted(kernel, "open", 900.0).with_events(events.into_iter().chain([("sync", 1.0)]))
    })
}

#[test]
fn a_model_is_called_one_in_every_format() {
    let rows = modelled([200.0, 150.0]);
    assert_has(
        &shown("", &rows),
        &[
            "cache misses (model)",
            "name lts tuned\nopen 200 150 (0.75)\n",
        ],
    );
    for format in ["text", "markdown", "html"] {
        let page = shown(&format!("--events --format {format}"), &rows);
        assert_has(&page, &["mispredictions (model)", "in a simple model"]);
        assert!(!page.contains("Warning"), "{page}");
    }
    let headings = "sync,dcache_misses (model),icache_misses (model),mispredictions (model)\n";
    assert_has(&shown("--events --format csv", &rows), &[headings]);

    let json = shown("--format json", &rows);
    assert_has(
        &json,
        &["\"modelled_events\": {\n\"dcache_misses\": \"a model of"],
    );
    assert_eq!(
        Results::parse(&json, 1).unwrap().results[1].event("icache_misses"),
        Some(150.0)
    );
}

#[test]
fn a_few_misses_have_no_ratio_and_a_fraction_fails_no_threshold() {
    let judged = |counts| breaches("--fail-above 5 --judge icache_misses", &modelled(counts));
    assert_has(&shown("", &modelled([0.02, -0.01])), &["tuned\nopen 0 0\n"]);
    assert_has(&shown("", &modelled([10.0, 24.0])), &["open 10 24\n"]);
    assert!(judged([0.0, 0.1]).unwrap().is_empty());
    assert_has(
        &judged([0.0, 1.0]).unwrap()[0],
        &["1 icache_misses (model) on tuned"],
    );
}

#[test]
fn a_threshold_is_against_the_chosen_baseline() {
    let rows =
        [("floor", 2000.0), ("a", 1000.0), ("b", 1070.0)].map(|(k, n)| counted(k, "kill", n));
    assert!(breaches("--fail-above 1", &rows).unwrap().is_empty());
    assert_eq!(
        breaches("--fail-above 6.9 --baseline a", &rows).unwrap()[1],
        "kill costs 1070 instructions on b, against 1000 on a: +7.00%, and the limit is 6.9%"
    );
    assert_eq!(
        breaches("--fail-above 7 --baseline a", &rows)
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn events_and_the_estimate_can_be_judged() {
    let rows = [
        with_events(counted("lts", "kill", 343.0), 0.0, 0.0),
        with_events(counted("tuned", "kill", 343.0), 2.0, 0.0),
    ];
    let count =
        |figure| breaches(&format!("--fail-above 1 --judge {figure}"), &rows).map(|b| b.len());
    let counts =
        ["instructions", "atomics", "sync", "barriers,estimate"].map(|f| count(f).unwrap());
    assert_eq!(counts, [0, 0, 1, 2]);
    assert!(count("instructions,loads").is_err());
}

#[test]
fn saved_results_from_another_set_up_bring_a_warning() {
    let rows = [counted("tuned", "kill", 100.0)];
    let environment = [("qemu".to_owned(), "10.0".into())].into_iter().collect();
    let saved = Results::new(environment, vec![counted("tuned", "kill", 90.0)]);
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &saved).unwrap();
    let options = format!("--fail-above 5 --against {}", file.path().display());
    assert_has(
        &shown(&options, &rows).replace('\n', " "),
        &["mitigations was power9"],
    );
    assert_has(
        &breaches(&options, &rows).unwrap()[0],
        &["90 in the saved results: +11.11%"],
    );
}

#[test]
fn a_huge_figure_is_drawn_and_flattens_no_other() {
    let figures = [("kill", 1.25), ("open", 0.95), ("fork", 1e300)];
    let rows = figures.map(|(name, n)| [counted("floor", name, 1.0), counted("stock", name, n)]);
    let page = shown("--format html", rows.as_flattened());
    assert_has(&page, &["+25.0%", "-5.0%", "+1.00e302%"]);
    assert_eq!(page.matches("<polygon").count(), 1);
}
