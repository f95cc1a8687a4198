// SPDX-License-Identifier: GPL-2.0

//! What every patch owes its reviewers: its trailers, lines that no later patch rewrites, and the
//! kernel's own checks left in place.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{ensure, Result};

use super::Cx;
use crate::{build::Catalog, host};

/// The part whose patches stand alone for stable, and so may be rewritten.
const FIXES: &str = "fixes/";

/// Each check that a patch removes, and the line of that patch which makes the same test.
const MERGED_CHECKS: [(&str, &str); 4] = [
    ("BUG_ON(!user_mode(regs));", "BUG_ON(~regs->msr & ("),
    (
        "BUG_ON(regs_is_unrecoverable(regs));",
        "BUG_ON(~regs->msr & (",
    ),
    (
        "WARN_ON_ONCE(rcu_preempt_depth() > RCU_NEST_PMAX);",
        "WARN_ON_ONCE(depth < 0 || depth >",
    ),
    (
        "WARN_ON_ONCE(rrln < 0 || rrln > RCU_NEST_PMAX);",
        "WARN_ON_ONCE(depth < 0 || depth >",
    ),
];

/// A line that a patch adds or removes, with its number in the file as edited so far.
struct Edit<'a> {
    file: &'a str,
    line: usize,
    adds: bool,
    text: &'a str,
}

pub fn check(cx: &Cx) -> Result<()> {
    let catalog = Catalog::load()?;
    let mut authors = Authors::default();
    for (name, path) in catalog.series.iter().zip(catalog.patches("tuned")?) {
        let patch = host::read_text(path)?;
        let edits = edits(&patch)?;
        let verdict = authors.apply(name, &edits);
        cx.check(
            name,
            verdict.and(trailers(&patch)).and(keeps_checks(&edits)),
        );
    }
    Ok(())
}

fn trailers(patch: &str) -> Result<()> {
    let message = patch.split("\n---\n").next().unwrap_or_default();
    let has = |start: &str| message.lines().any(|line| line.starts_with(start));
    ensure!(has("Assisted-by: LLM"), "it lacks Assisted-by: LLM");
    ensure!(!has("Signed-off-by:"), "only its sender may sign it off");
    that!(
        has("Fixes:") == has("Cc: stable@"),
        "it needs both Fixes and Cc: stable, or neither"
    )
}

fn edits(patch: &str) -> Result<Vec<Edit<'_>>> {
    let hunk = regex!(r"^@@ -\S+ \+(\d+)");
    let (mut edits, mut file, mut next) = (Vec::new(), "", None);
    for text in patch.lines() {
        if let Some(paths) = text.strip_prefix("diff --git ") {
            (file, next) = (paths, None);
        } else if let Some(found) = hunk.captures(text) {
            next = Some(found[1].parse()?);
        } else if let Some(line) = next {
            let (adds, removes) = (text.starts_with('+'), text.starts_with('-'));
            if adds || removes {
                let text = text[1..].trim();
                edits.push(Edit {
                    file,
                    line,
                    adds,
                    text,
                });
            }
            next = Some(line + usize::from(!removes));
        }
    }
    Ok(edits)
}

fn keeps_checks(edits: &[Edit]) -> Result<()> {
    let check = regex!(r"\b(BUG|WARN)(_ON|_ONCE|_ON_ONCE)?\(|_assert\w*\(");
    let added = |start: &str| edits.iter().any(|e| e.adds && e.text.starts_with(start));
    for edit in edits.iter().filter(|e| !e.adds && check.is_match(e.text)) {
        let merged = MERGED_CHECKS.iter().find(|(old, _)| *old == edit.text);
        let kept = added(merged.map_or(edit.text, |(_, new)| new));
        ensure!(kept, "it removes {}", edit.text);
    }
    Ok(())
}

/// For each file, the numbers of the lines that the series has added.
#[derive(Default)]
struct Authors(BTreeMap<String, BTreeSet<usize>>);

impl Authors {
    fn apply(&mut self, patch: &str, edits: &[Edit]) -> Result<()> {
        let mut rewritten = None;
        for edit in edits {
            let lines = self.0.entry(edit.file.to_owned()).or_default();
            let mut later = lines.split_off(&edit.line);
            if edit.adds {
                lines.extend(later.iter().map(|line| line + 1));
                lines.extend((!patch.starts_with(FIXES)).then_some(edit.line));
            } else {
                // Which of two blank lines goes is only the choice of diff.
                if later.remove(&edit.line) && !edit.text.is_empty() {
                    rewritten = Some(edit.text);
                }
                lines.extend(later.iter().map(|line| line - 1));
            }
        }
        that!(
            rewritten.is_none(),
            "it rewrites an earlier patch's line: {}",
            rewritten.unwrap_or_default()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(start: usize, body: &str) -> String {
        format!("Subject: x\n---\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -{start} +{start} @@\n{body}")
    }

    fn second_applies(first: &str, body: &str) -> bool {
        let mut authors = Authors::default();
        let mut apply = |name, text: String| authors.apply(name, &edits(&text).unwrap());
        apply(first, patch(5, " five\n+ours\n six\n")).unwrap();
        apply("core/2", patch(1, "-one\n+a\n+b\n")).unwrap();
        apply("core/3", patch(6, body)).is_ok()
    }

    #[test]
    fn a_line_is_followed_as_it_moves() {
        assert!(!second_applies("core/1", " five\n-ours\n"));
        assert!(second_applies("core/1", "-five\n ours\n-six\n"));
        assert!(second_applies("fixes/1", " five\n-ours\n"));
    }

    #[test]
    fn a_check_may_move_but_not_go_or_become_optional() {
        let keeps = |body| keeps_checks(&edits(&patch(1, body)).unwrap()).is_ok();
        assert!(keeps("-BUG_ON(x);\n a\n+\tBUG_ON(x);\n"));
        assert!(!keeps("-WARN_ON_ONCE(x);\n"));
        assert!(!keeps("-BUG_ON(x);\n+INT_SOFT_MASK_BUG_ON(regs, x);\n"));
    }

    #[test]
    fn a_fix_goes_to_stable() {
        assert!(trailers("Assisted-by: LLM\n---\n").is_ok());
        assert!(trailers("Fixes: 1\nAssisted-by: LLM\n---\n").is_err());
        assert!(trailers("text\n---\nAssisted-by: LLM\n").is_err());
    }
}
