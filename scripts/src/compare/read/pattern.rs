// SPDX-License-Identifier: GPL-2.0

//! Reads any command's output through the user's pattern.

use std::ops::Range;

use ::regex::{Regex, RegexBuilder};
use anyhow::{ensure, Context, Result};

use super::number::{in_any_locale, rounded, seconds_in};
use super::reading::{excerpt, Better, Figure, Reading, Shape};
use super::{clean, command, line, log::UNDIRECTED};

/// A regular expression whose one group is a figure.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    figure: Figure,
    has_direction: bool,
}

/// The last unit of time or size that stands in brackets.
fn bracketed(text: &str) -> Option<&str> {
    let found =
        regex!(r"[(\[] *([muµn]?s(?:ec|econd)?s?|[kKMG]i?B(?:/s)?)[)\]]").captures_iter(text);
    Some(found.last()?.get(1)?.as_str())
}

impl Pattern {
    /// Without `better`, the unit must give the direction, or the row gets no verdict.
    pub fn new(pattern: &str, name: &str, unit: &str, better: Option<Better>) -> Result<Self> {
        let regex = RegexBuilder::new(pattern).multi_line(true).build();
        let regex = regex.context("the pattern is not a regular expression")?;
        ensure!(
            regex.captures_len() == 2,
            "the pattern needs one group around the figure, as in 'rate: ([0-9.]+)'"
        );
        let mut figure = Figure::new(name, 0.0, unit);
        figure.better = better.unwrap_or(figure.better);
        let has_direction = better.or(Better::stated_by(unit)).is_some();
        Ok(Self {
            regex,
            figure,
            has_direction,
        })
    }

    /// Whether the pattern spells out `mark`, which is then a separator that the user knows of.
    fn spells(&self, mark: &str) -> bool {
        let source = regex!(r"\[[^\]]*\]|\{[0-9,]*\}|\(\?[a-z]*:");
        let source = source.replace_all(self.regex.as_str(), "");
        !mark.is_empty() && source.contains(&::regex::escape(mark))
    }

    /// Fails if a number goes on before `group`, or after it, in a way that changes its value.
    fn check_whole(&self, text: &str, whole: Range<usize>, group: Range<usize>) -> Result<()> {
        let (before, after) = (&text[..group.start], &text[group.end..]);
        // Minutes and hours are from time(1), as in 1m2.5s.
        let start = regex!(r"(?:[0-9]([.,:'’\u{202f}mh]?)|(?:^|[ \n=:(])(-)|[0-9][eE]([-+]))$");
        let end = regex!(r"^(?:([.,:'’\u{202f}]?)|()[eE][-+]?)[0-9]");
        let mark = |joint: &Regex, text| joint.captures(text).map(|it| it.extract::<1>().1[0]);
        let tail =
            mark(start, before).is_some_and(|it| whole.start == group.start || !self.spells(it));
        let is_open = whole.end == group.end;
        let head = mark(end, after).is_some_and(|it| (it == "." && is_open) || !self.spells(it));
        let word = || {
            let start = before.trim_end_matches(|c: char| !c.is_whitespace()).len();
            excerpt(text[start..].split_whitespace().next().unwrap_or(""))
        };
        ensure!(
            !tail && !head,
            "the pattern's group, {:?}, is only the {} of {:?}; widen the group, or put the \
             separator in the pattern",
            excerpt(&text[group.clone()]),
            if tail { "tail" } else { "head" },
            word()
        );
        Ok(())
    }

    /// The factor from the unit that a log `wrote` to the user's, if both are known.
    fn factor(&self, wrote: &str) -> Option<f64> {
        match wrote {
            "k" if !self.figure.unit.starts_with(['k', 'K']) => Some(1e3),
            // After a figure, "min" is as likely to name the next.
            _ => Some(seconds_in(wrote).filter(|&it| it <= 1.0)? / seconds_in(&self.figure.unit)?),
        }
    }

    fn matches(&self, text: &str) -> Result<Option<Reading>> {
        let mut reading = Reading::default();
        let (mut first, mut last) = (None, 0);
        let (mut shape, mut heading) = (Shape::new(), None);
        for found in self.regex.captures_iter(text) {
            let whole = found.get(0).context("no match")?.range();
            let group = found.get(1).context("the pattern's group is unused")?;
            let figure = &*regex!(r"([0-9]) ?\pL+$").replace(group.as_str(), "$1");
            let at = group.start()..group.start() + figure.len();
            self.check_whole(text, whole.clone(), at.clone())?;
            let starts = regex!(r"[0-9] [0-9]{3}(?:[.,][0-9]+)?$").is_match(&text[..at.end]);
            let ends = regex!(r"^[0-9]{1,3} [0-9]{3}(?:$|[^0-9])").is_match(&text[at.start..]);
            if (starts && at.start == whole.start) || (ends && at.end == whole.end) {
                reading.doubt(format!("{figure:?} may be part of a number with spaces"));
            }
            if at.end == text.len() {
                reading.caveat(format!("the file may be truncated: it ends in {figure:?}"));
            }
            // The words before the figure say what it is. The unit follows it, or is in brackets
            // among those words or in a heading.
            let above = &text[last..at.start];
            let before = above.rsplit('\n').next().unwrap_or(above);
            let gaps = regex!(r"(?:[(\[]\pL*s(?:ec)?[)\]]|\b[0-9][0-9.,]*\pL*|[^\pL0-9])+");
            let words = gaps.replace_all(before, " ");
            if last == 0 || above.contains('\n') || !words.trim().is_empty() {
                shape.insert("label", words.trim().to_owned());
            }
            shape.extend(command::last_typed(above).map(|words| ("command", words)));
            heading = seconds_in(&self.figure.unit)
                .and(bracketed(above))
                .or(heading);
            let after = regex!(r"^ ?(?:([\pL%/]+)|[(\[]([\pL%/]+)[)\]])").captures(&text[at.end..]);
            let wrote = after.map(|found| found.extract::<1>().1[0]);
            let factor = [wrote, bracketed(before)]
                .into_iter()
                .find_map(|it| self.factor(it?));
            let units = [wrote, bracketed(before).or(heading)]
                .into_iter()
                .filter(|_| factor.is_none());
            let unit = format!("{:?}", Vec::from_iter(units.flatten()).join(" "));
            let mut run = self.figure.clone();
            run.value = rounded(in_any_locale(figure)? * factor.unwrap_or(1.0));
            ensure!(run.value.is_finite(), "{figure:.40} is too large");
            shape.insert("unit", unit);
            reading.run(&self.figure.name, shape.clone(), [run]);
            (first, last) = (first.or(Some(whole.start)), at.end);
        }
        let Some(first) = first else { return Ok(None) };
        let (first, lines) = (text[..first].matches('\n').count(), line::split(text));
        for line in lines.iter().filter(|line| line.tells_of_a_failure()) {
            let is_plain = regex!(r"(?i)\b(?:error|fatal): +[a-z]|\baborted\b").is_match(line.text);
            ensure!(!is_plain || line.number <= first, "the run failed: {line}");
            reading.doubt(format!("the run may have failed: {line}"));
        }
        if !text[last..].contains('\n') {
            lines.last().inspect(|line| line.mark());
        }
        reading.check_the_rest(&lines);
        if !self.has_direction {
            reading.set(UNDIRECTED, &self.figure.unit);
        }
        Ok(Some(reading))
    }

    /// Reads the `plain` text without what a console adds, or failing that the `raw` text,
    /// since the pattern may count on tabs, indentation or time stamps.
    pub(super) fn read(&self, plain: &str, raw: &str) -> Result<Reading> {
        let plain = clean::without_stamps(plain);
        for keep_text in [false, true] {
            let text = clean::without_kernel_messages(&plain, keep_text, "");
            if let Some(reading) = self.matches(&regex!("(?m)^ +").replace_all(&text, ""))? {
                return Ok(reading);
            }
        }
        self.matches(raw)?.context("nothing matches the pattern")
    }
}
