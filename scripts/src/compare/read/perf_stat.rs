// SPDX-License-Identifier: GPL-2.0

//! Reads `perf stat`: its table in any locale, and the lines of `-x` and `-j`.

use std::mem::take;

use anyhow::{bail, ensure, Context, Result};
use serde_json::Value;

use super::command::command;
use super::number::{decimal, last_mark, with_mark};
use super::reading::{excerpt, list, short_name, Figure, LogLine, Reader, Reading, Shape};

/// What `-x` may put between fields, with any quotes that a spreadsheet has added.
macro_rules! gap {
    () => {
        r#"(?:"?[,;|:] ?"?| )"#
    };
}

/// What follows the event in a line of `-x`: the time that it was counted, and its share of the
/// run, in a group.
macro_rules! running {
    () => {
        concat!(gap!(), "[0-9]+", gap!(), "([0-9]{1,3})[.,][0-9]{2}")
    };
}

pub const READER: Reader = Reader {
    name: "perf stat",
    starts: "Performance counter stats for ",
    signs: concat!(
        r"[0-9] seconds time elapsed|[0-9] seconds (?:user|sys)(?: |$)|",
        r"[0-9] (?:msec task-clock| {4,}(?:cycles|instructions|branches|[a-zA-Z0-9-]+-(?:[a-z]+s|clock))(?:[ :]|$))|",
        concat!("[0-9>]", gap!(), "[a-zA-Z]*", gap!(), r"[a-zA-Z][^ ;|\n]*"),
        concat!("(?:", gap!(), "[0-9.,]+%)?", running!()),
        r#"(?:[,;|:"]|  | [0-9]+(?:[.,][0-9]+)? [a-zA-Z/]|$)"#,
    ),
    read,
};

/// The width of the table's counts.
const COLUMN: usize = 18;

/// One event's count, unit and name, and whether it shared its counter, so that perf scaled it.
struct EventCount<'a>([&'a str; 3], bool);

/// The figures of events whose numbers have this decimal `mark`.
fn figures(counts: &[EventCount], mark: char, reading: &mut Reading) -> Result<Vec<Figure>> {
    let (mut figures, mut missing, mut scaled) = (Vec::new(), Vec::new(), Vec::new());
    for &EventCount([count, unit, event], is_scaled) in counts {
        if count.starts_with('<') {
            missing.push(event);
            continue;
        }
        scaled.extend(is_scaled.then_some(event));
        // No count has three decimals.
        let decimals = count.rsplit_once(mark).map(|(_, tail)| tail.len());
        if decimals == Some(3) {
            bail!("{:?} is in another locale than the time", excerpt(count));
        }
        let value = with_mark(count, mark)?;
        // The clocks are in milliseconds, except in some releases, which print nanoseconds.
        let (value, unit) = match unit {
            "" if event.contains("-clock") && decimals.is_some() => (value, "msec"),
            "" | "ns" if event.contains("-clock") => (value / 1e6, "msec"),
            "" => (value, "events"),
            unit => (value, unit),
        };
        let name = format!("perf stat {}", short_name(event));
        figures.push(Figure::new(name, value, &excerpt(unit)));
    }
    let partly = "counted part of the time, and scaled,";
    for (events, what) in [(missing, "did not count"), (scaled, partly)] {
        if !events.is_empty() {
            reading.caveat(format!("perf stat {what} {}", list(events)));
        }
    }
    Ok(figures)
}

/// Reads a line of `perf stat -j`.
pub fn json(document: &Value, line: &LogLine, reading: &mut Reading) -> Result<()> {
    let parts = "interval cpu core cache cluster die socket node thread cgroup";
    if parts.split(' ').any(|part| document.get(part).is_some()) {
        reading.pass_over(line, ", which is not a total");
        return Ok(());
    }
    let text = |name| document[name].as_str();
    let field = |name| text(name).with_context(|| format!("no {name} in {line}"));
    let unit = text("unit").unwrap_or("");
    let scaled = document["pcnt-running"].as_f64().unwrap_or(100.0) < 100.0;
    let count = EventCount([field("counter-value")?, unit, field("event")?], scaled);
    let figures = figures(&[count], '.', reading)?;
    reading.add(figures);
    Ok(())
}

/// A line of `-x`, whose digits are not grouped. A decimal comma can also be the separator.
fn separated<'a>(line: &LogLine<'a>) -> Option<EventCount<'a>> {
    let found = line.take(regex!(concat!(
        r#"^"?([0-9]+(?:[.,][0-9]+)?|<not [a-z]+>)"#,
        concat!(gap!(), "([a-zA-Z]*)", gap!(), r#"([a-zA-Z][^ ;|"]*?)"#),
        concat!("(?:", gap!(), "[0-9]+[.,][0-9]+%)?", running!()),
        r#"(?:[,;|: "]|$)"#,
    )))?;
    let (_, [count, unit, event, share]) = found.extract();
    Some(EventCount([count, unit, event], share != "100"))
}

/// A line of the table.
fn tabulated<'a>(line: &LogLine<'a>) -> Option<EventCount<'a>> {
    let found = line.take(regex!(concat!(
        r"^([0-9]+(?:[.,' \u{2019}\u{202f}][0-9]+)*|<not [a-z]+>) +((?:msec|ns|Joules|[KMG]i?B|Bytes) |) *",
        r"([a-zA-Z][^ ]*)(?: \(msec\))?( +[#(\[<].*|)$",
    )))?;
    let (_, [count, unit, event, rest]) = found.extract();
    let scaled = regex!(r"[(\[] ?[0-9.,]+%[)\]]").is_match(rest);
    Some(EventCount([count, unit.trim_end(), event], scaled))
}

/// The figures of a table that ends in `elapsed`, which always has decimals and so tells the locale.
fn table(
    counts: &[EventCount],
    elapsed: &str,
    after: &[LogLine],
    reading: &mut Reading,
) -> Result<Vec<Figure>> {
    let mut figures = figures(counts, last_mark(elapsed).unwrap_or('.'), reading)?;
    figures.push(Figure::new("perf stat elapsed", decimal(elapsed)?, "s"));
    for line in after.iter().take(2) {
        if let Some(found) = line.take(regex!(r"^([0-9.,]+) seconds (user|sys)")) {
            let name = format!("perf stat {}", &found[2]);
            figures.push(Figure::new(name, decimal(&found[1])?, "s"));
        }
    }
    Ok(figures)
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    // The open table's shape, and its heading's indentation.
    let (mut open, mut counts) = (None, Vec::new());
    let (mut separator, mut typed) = (None, Shape::new());
    for (i, line) in lines.iter().enumerate() {
        // perf says so just before the counts if the command died of a signal.
        let check_whole = || match lines[..i].last() {
            Some(last) if last.tells_of_a_signal() && !last.text.starts_with("^C") => {
                bail!("the command was stopped by a signal, so its counts are no result: {last}")
            }
            _ => Ok(()),
        };
        let elapsed = regex!(r"^([0-9][0-9.,]*)(?: \+- [0-9.,]+)? +seconds time elapsed");
        if let Some(found) = line.take(regex!(r"^Performance counter stats for (?:'(.*)')?")) {
            ensure!(open.is_none(), "truncated: no elapsed time before {line}");
            check_whole()?;
            // The heading may not name the program, and never names a wrapper.
            let program = found.get(1).map_or("", |words| words.as_str());
            let rest = |words: &String| ("options", words.replace(program, "").trim().into());
            let mut shape = Shape::from_iter(typed.values().map(rest));
            shape.insert("command", program.into());
            open = Some((shape, line.indent));
        } else if let Some(found) = line.take(elapsed) {
            // Without the heading, another program's lines could pass for counts.
            let lost = |it: &&LogLine| open.is_none() && !it.is_used() && tabulated(it).is_some();
            for count in lines[..i].iter().rev().take_while(lost) {
                reading.pass_over(count, ", which lacks perf stat's heading");
            }
            let figures = table(&take(&mut counts), &found[1], &lines[i + 1..], reading)?;
            let shape = open.take().map_or(typed.clone(), |(shape, _)| shape);
            reading.run("perf stat", shape, figures);
        } else if let Some((_, indent)) = open {
            // Derived metrics follow a `#`, and `--table` lists the runs that the mean is of.
            let aside = regex!(r"^[^0-9]*(?:#|$)|^Topdown|^\(|^[0-9.,]+ \([-+]");
            // Counts stand further in than the heading, unless they fill their column.
            match tabulated(line).filter(|it| line.indent >= indent || it.0[0].len() >= COLUMN) {
                Some(count) => counts.push(count),
                None if aside.is_match(line.text) => line.mark(),
                None => reading.pass_over(line, ", which is not an event's total"),
            }
        } else if let Some(count @ EventCount([written, ..], _)) = separated(line) {
            check_whole()?;
            separator = line.text.replace('"', "")[written.len()..].chars().next();
            let figures = figures(&[count], last_mark(written).unwrap_or('.'), reading)?;
            reading.run("perf stat -x", typed.clone(), figures);
        } else if let Some(words) = command(line, regex!("perf stat ")) {
            let words = regex!(r"(?:^| )-o [^ ]+").replace(&words, "");
            typed.insert("options", words.trim().into());
            line.mark();
        }
    }
    ensure!(open.is_none(), "truncated: no elapsed time ends the table");
    // Any other line with such fields may be a damaged one of `-x`.
    let has_fields = |line: &&LogLine| match separator {
        Some(' ') => regex!(running!()).is_match(line.text),
        other => other.is_some_and(|other| line.text.split(other).count() >= 5),
    };
    for line in lines.iter().filter(|it| !it.is_used()).filter(has_fields) {
        reading.pass_over(line, ", which is not an event's total");
    }
    Ok(())
}
