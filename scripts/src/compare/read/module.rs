// SPDX-License-Identifier: GPL-2.0

//! Reads the tables in the module's `results` and `latency`, as the rows and conditions that
//! its `results.json` would give.

use std::sync::LazyLock;

use ::regex::Regex;
use anyhow::{bail, ensure, Result};

use super::reading::{any_of, excerpt, Figure, LogLine, Reader, Reading};
use super::{json, number::number};

pub const READER: Reader = Reader {
    name: "the module's table",
    starts: r"Preemption: [^;\n]+; count: |Cost in [a-z ]+ per operation|Latency in [a-z]+, [0-9]+ wake-ups",
    signs: r"benchmark +(?:median|min) |[a-z](?: +-?[0-9]+\.[0-9]+){4,5} +[0-9]+ *$",
    read,
};

/// The lines above the tables. Each group is the condition of its name.
const HEADING: [&str; 9] = [
    r"^Preemption: (?<preempt>[^;]+); count: (?<preempt_count>[^;]+); clock: (?<clock>[a-z]+)",
    r"^(?<processor>.+), SMT (?<smt>[0-9]+); hypervisor: (?<hypervisor>[^ ]+)",
    r"^Fast paths: (?<fast_paths>[a-z][a-z-]*(?: [a-z][a-z-]*)*)",
    r"^Compiler: (?<compiler>[^;]+); module: (?<module_compilers>[^,]+, rustc [0-9.]+)",
    r"^Build: (?<build_id>[0-9a-z]+)",
    r"^CPUs: (?<online_cpus>[0-9]+) online, (?<shared_processor>[a-z]+); MMU: (?<mmu>[a-z]+)",
    r"^On (?:CPU (?<cpu>[0-9]+)|(?<cpus_at_once>[0-9]+) CPUs at once), (?<samples>[0-9]+) samples of (?<iterations>[0-9]+), (?:work (?<work>[0-9]+))?",
    r"^Cost in (?<unit>[a-z ]+) per operation",
    r"^Latency in (?<unit>[a-z]+), (?<wakeups>[0-9]+) wake-ups",
];

#[derive(Default)]
struct ModuleReport<'a> {
    release: Option<String>,
    counts_instructions: bool,
    /// Unknown if the heading is missing.
    emulated: Option<bool>,
    debug: bool,
    /// Whether this is `latency`, which restates the wake-ups of `results`.
    has_histograms: bool,
    unit: Option<String>,
    /// The headings of the table being read.
    columns: Vec<&'a str>,
    /// Whether a table has been announced and has no row yet.
    awaited: bool,
    figures: Vec<Figure>,
}

impl ModuleReport<'_> {
    fn finish(&mut self, reading: &mut Reading) -> Result<()> {
        let report = std::mem::take(self);
        let empty = report.emulated.is_some() && report.figures.is_empty();
        ensure!(!report.awaited && !empty, "truncated: a table has no rows");
        if let Some(emulated) = report.emulated {
            reading.set_emulated(emulated)?;
            reading.set("debug", report.debug.to_string());
        }
        reading.source = match report.has_histograms {
            true => "the module's histograms",
            false => READER.name,
        };
        reading.add(report.figures);
        Ok(())
    }

    /// Takes a line above a table.
    fn heading(&mut self, line: &LogLine, reading: &mut Reading) -> Result<()> {
        static LINES: LazyLock<[Regex; HEADING.len()]> =
            LazyLock::new(|| HEADING.map(|pattern| any_of([pattern])));
        let Some((regex, found)) = LINES
            .iter()
            .find_map(|regex| Some((regex, line.take(regex)?)))
        else {
            return Ok(());
        };
        for key in regex.capture_names().flatten() {
            match (key, found.name(key).map(|value| excerpt(value.as_str()))) {
                ("unit", unit) => {
                    ensure!(
                        !self.awaited,
                        "truncated: a table has no rows, before {line}"
                    );
                    (self.unit, self.awaited) = (unit, true);
                    self.columns.clear();
                }
                ("work", None) => reading.set(key, "0"),
                ("shared_processor", Some(word)) => {
                    reading.set(key, (word == "shared").to_string())
                }
                (_, Some(value)) => {
                    self.counts_instructions |= (key, &*value) == ("clock", "icount");
                    reading.set(key, value);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes a row of the table, if this is one.
    fn row(&mut self, line: &LogLine) -> Result<bool> {
        let row = regex!(r"^([a-z][a-z0-9_]*)((?: +-?[0-9][0-9.e]*)+)(?: +[<(#].*)?$");
        let (Some(found), Some(unit)) = (row.captures(line.text), &self.unit) else {
            return Ok(false);
        };
        let cells = found[2].split_whitespace().map(number);
        let cells: Vec<_> = cells.collect::<Result<_>>()?;
        if cells.len() != self.columns.len() {
            return Ok(false);
        }
        let cell = |name| Some(cells[self.columns.iter().position(|column| *column == name)?]);
        let (Some(median), Some(min), Some(max)) =
            (cell("median").or(cell("p50")), cell("min"), cell("max"))
        else {
            bail!("the table has no median, min or max");
        };
        if !(min..=max).contains(&median) {
            return Ok(false);
        }
        // A table in nanoseconds also has the ticks that `results.json` gives.
        let (median, unit) =
            cell("ticks").map_or((median, &**unit), |ticks| (ticks, "timebase ticks"));
        let figure = Figure {
            kernel: self.release.clone(),
            exact: self.counts_instructions && min == max,
            disturbed: cell("noisy").unwrap_or(0.0) as u64,
            ..Figure::new(excerpt(&found[1]), median, unit)
        };
        let tail = cell("p99").map(|value| json::tail(&figure, value));
        self.figures.extend([figure].into_iter().chain(tail));
        self.awaited = false;
        line.mark();
        Ok(true)
    }
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let mut report = ModuleReport::default();
    let (mut release, mut in_table, mut in_legend) = (None, false, false);
    for line in lines {
        let follows_the_table = std::mem::take(&mut in_table);
        if in_legend && line.take(regex!(r"^\*?[a-z0-9_, ]+: [A-Za-z]")).is_some() {
            continue;
        }
        in_legend = line.take(regex!("^Legend$")).is_some();
        if let Some(found) = regex!("^Linux ([^ ]+)$").captures(line.text) {
            release = Some(excerpt(&found[1]));
        } else if line.text.starts_with("Preemption: ") && line.text.contains("; count: ") {
            report.finish(reading)?;
            (report.release, report.emulated) = (release.take(), Some(false));
            report
                .release
                .iter()
                .for_each(|release| reading.set("kernel", release));
            report.heading(line, reading)?;
        } else if line.take(regex!("^Emulated: instructions")).is_some() {
            report.emulated = Some(true);
        } else if line.take(regex!("^This kernel's debug options")).is_some() {
            report.debug = true;
        } else if line
            .take(regex!("^Histogram of [a-z0-9_]+, CPU "))
            .is_some()
        {
            report.has_histograms = true;
        } else if line
            .take(regex!("^Skipped [a-z0-9_]+: |^An emulated PMU "))
            .is_some()
        {
            reading.caveat(format!(
                "the module says: {}",
                excerpt(line.text.trim_end_matches('.'))
            ));
        } else if report.awaited && line.take(regex!("^benchmark +(?:median|min) ")).is_some() {
            report.columns = line.text.split_whitespace().skip(1).take(16).collect();
            in_table = true;
        } else if report.row(line)? {
            if !follows_the_table {
                reading.caveat(format!(
                    "taken as a row, though apart from its table: {line}"
                ));
            }
            in_table = true;
        } else if follows_the_table
            && regex!(r"^[a-z][a-z0-9_]* +-?[0-9][-0-9.e, ]*$").is_match(line.text)
        {
            reading.pass_over(line, ", which is not a whole row");
        } else {
            report.heading(line, reading)?;
        }
    }
    report.finish(reading)
}

#[cfg(test)]
mod tests {
    use super::super::{parse, Log, CAVEATS};

    fn read(file: &str) -> Log {
        let path = format!("{}/tests/{file}", env!("CARGO_MANIFEST_DIR"));
        parse(&std::fs::read(path).unwrap(), None).unwrap()
    }

    fn rows(log: &Log) -> Vec<(&str, f64, &str)> {
        let rows = log.figures.iter();
        rows.map(|it| (&*it.name, it.value, &*it.unit)).collect()
    }

    #[test]
    fn a_table_in_nanoseconds_reads_as_its_json_does() {
        let table = read("fixtures/logs/real/module-legend.txt");
        let json = read("fixtures/logs/real/module-legend.json");
        assert_eq!(rows(&table), rows(&json));
        assert_eq!(table.figures[1].name, "preempt_work");
        for key in ["fast_paths", "compiler", "module_compilers", "work"] {
            assert_eq!(table.environment[key], json.environment[key], "{key}");
        }
        assert_eq!(table.environment.get(CAVEATS), None);
    }

    #[test]
    fn the_table_of_every_release_gives_the_same_unit() {
        for (file, ticks) in [
            ("contract/saved/b8154eb/module-table.txt", 3.369),
            ("fixtures/logs/real/module-results.txt", 3.054),
            ("fixtures/logs/real/module-legend.txt", 1.457),
        ] {
            let row = ("preempt", ticks, "timebase ticks");
            assert!(rows(&read(file)).contains(&row), "{file}");
        }
    }
}
