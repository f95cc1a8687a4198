// SPDX-License-Identifier: GPL-2.0

//! One listing of what a function ran on one kernel or two.

use anyhow::Result;
use similar::{capture_diff_slices, Algorithm};

use crate::host::elide;
use crate::measure::profile::{instructions, Annotated, Profiles};
use crate::measure::{estimate::models, Event};
use crate::report::{self, Cell, Document, Table};

/// The characters that a line of the listing has room for, beside its counts.
const ROOM: usize = report::WIDTH - 16;

const SIDES: [&str; 2] = ["A", "B"];

const ABOUT: &str = "Only what ran is listed, in order of address. Instructions that differ only \
    in registers, stack slots or distances share a line, which shows B's.";

/// What must agree for two kernels' instructions to share a line.
fn key(line: &Annotated) -> String {
    let incidental = regex!(r"-?\d+\(r\d+\)|\b(r|cr)\d+\b|\+0x[0-9a-f]+|\.[+-]\d+");
    incidental.replace_all(&line.text, "").into()
}

/// People get a listing for each of `functions`. Programs get every instruction of each kernel.
pub fn annotate(measured: &Profiles, functions: &[String], event: Event) -> Result<Document> {
    let mut document = Document::new("What each instruction costs");
    let mut sheet = Table::new([
        "kernel",
        "function",
        "address",
        "count",
        "instruction",
        "source",
        "event",
    ]);
    for function in functions {
        if measured
            .profiles
            .iter()
            .all(|p| p.symbols.code(function).is_empty())
        {
            refuse!("no kernel has a function called {function}");
        }
        let mut sides = Vec::new();
        for (kernel, profile) in measured.kernels.iter().zip(&measured.profiles) {
            let (mut lines, warnings) = instructions(kernel, profile, function, event)?;
            document = document.warnings(warnings);
            for line in &lines {
                sheet.row([
                    kernel.name.as_str().into(),
                    function.as_str().into(),
                    format!("{:#x}", line.address).into(),
                    line.count.into(),
                    line.text.as_str().into(),
                    line.source.as_ref().map(|source| &*source.place).into(),
                    models::label(event.key()).into(),
                ]);
            }
            lines.retain(|line| line.ran);
            sides.push(lines);
        }
        let total = |side: usize| {
            let sum = sides[side].iter().fold(0.0, |sum, line| sum + line.count);
            format!("{} on {}", report::number(sum), measured.kernels[side].name)
        };
        let what = models::label(event.key());
        let totals = (0..sides.len()).map(|side| format!("{} ({})", total(side), SIDES[side]));
        let totals = Vec::from_iter(totals).join(", ");
        let title = format!("{function}, {what} per operation: {totals}");
        document = document.table(merge(&sides).title(title));
    }
    Ok(document.text(ABOUT).sheet(sheet))
}

/// A source line comes before the instructions that it gave.
fn merge(kernels: &[Vec<Annotated>]) -> Table {
    let (a, b) = (&kernels[0], kernels.get(1).map_or(&[][..], Vec::as_slice));
    let mut table = Table::new(
        SIDES[..kernels.len()]
            .iter()
            .copied()
            .chain(["instruction"]),
    );
    let mut row = |counts: [Cell; 2], text| {
        table.row(counts.into_iter().take(kernels.len()).chain([text]));
    };
    let keys = |lines: &[Annotated]| Vec::from_iter(lines.iter().map(key));
    let fit = |text: String| Cell::from(&*elide(&text, ROOM));
    let mut last = None;
    let (old, new) = (keys(a), keys(b));
    let diff = capture_diff_slices(Algorithm::Myers, &old, &new);
    for change in diff.iter().flat_map(|run| run.iter_changes(&old, &new)) {
        let (i, j) = (change.old_index(), change.new_index());
        let sides = [i.map(|i| &a[i]), j.map(|j| &b[j])];
        let Some(shown) = sides[1].or(sides[0]) else {
            continue;
        };
        if let Some(source) = shown
            .source
            .as_ref()
            .filter(|s| last.replace(&s.text) != Some(&s.text))
        {
            let file = source.place.rsplit('/').next().unwrap_or_default();
            let line = fit(format!("{file}: {}", source.text));
            row(["".into(), "".into()], line);
        }
        let counts = sides.map(|line| Cell::from(line.map(|line| line.count)));
        row(counts, fit(format!("    {}", shown.text)));
    }
    table
}
