// SPDX-License-Identifier: GPL-2.0

//! Patches, reduced to what changes the source.

use std::{
    collections::BTreeSet,
    io::{Seek, Write},
    path::{Component, Path},
    process::Output,
};

use anyhow::{Context, Result};
use fs_err as fs;

use crate::host;

/// The diff of a patch, without its message, diffstat, blob ids and signature.
#[derive(Clone, Debug)]
pub struct Patch {
    pub name: String,
    pub diff: String,
    /// The files that it changes, adds or removes.
    pub files: BTreeSet<String>,
    /// A fix that a newer tree may have already.
    pub prerequisite: bool,
}

impl Patch {
    /// Reads a patch, or the patches of a mailbox.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::parse_mailbox(&name, &host::read_text(path)?)
            .map_err(|cause| bad_input!("{}: {cause}", path.display()))
    }

    fn parse_mailbox(name: &str, text: &str) -> Result<Vec<Self>, String> {
        let separator = regex!(r"(?m)^From \S+ +\w{3} \w{3} [ \d]\d .*\d{4}$");
        let mut patches = Vec::new();
        for mail in separator.split(text) {
            let patch = Self::parse(name, mail)?;
            // A cover letter has no diff.
            patches.extend((!patch.files.is_empty()).then_some(patch));
        }
        if patches.is_empty() {
            return Err("it holds no diff; a config fragment's name ends in .config".to_owned());
        }
        if patches.len() > 1 {
            for (index, patch) in patches.iter_mut().enumerate() {
                patch.name = format!("patch {} of {name}", index + 1);
            }
        }
        Ok(patches)
    }

    fn parse(name: &str, text: &str) -> Result<Self, String> {
        const HEADERS: [&str; 7] = [
            "diff --git ",
            "new file mode ",
            "deleted file mode ",
            "old mode ",
            "new mode ",
            "rename from ",
            "rename to ",
        ];
        let mut diff = String::new();
        let mut files = BTreeSet::new();
        let mut keep = |line: &str| diff.extend([line, "\n"]);
        // A message may quote a diff, but cannot hold the line that ends it.
        let body = text.split_once("\n---\n").map_or(text, |(_, body)| body);
        let mut lines = body.lines().peekable();
        while let Some(line) = lines.next() {
            if HEADERS.iter().any(|header| line.starts_with(header)) {
                keep(line);
                let names = line.strip_prefix("diff --git ").unwrap_or_default();
                files.extend(names.split(' ').filter_map(tree_path));
            } else if line.starts_with("--- ") {
                let Some(new) = lines.next_if(|next| next.starts_with("+++ ")) else {
                    continue;
                };
                for header in [line, new] {
                    let header = header.split('\t').next().unwrap_or(header);
                    keep(header);
                    files.extend(tree_path(&header[4..]));
                }
            } else if let Some((header, mut old, mut new)) = hunk_header(line) {
                keep(header);
                while old > 0 || new > 0 || lines.peek().is_some_and(|l| l.starts_with('\\')) {
                    // Mailers strip the space from an empty line of context.
                    let line = lines.next().map(|l| if l.is_empty() { " " } else { l });
                    match line.and_then(|line| line.chars().next()) {
                        Some(' ') if old > 0 && new > 0 => (old, new) = (old - 1, new - 1),
                        Some('-') if old > 0 => old -= 1,
                        Some('+') if new > 0 => new -= 1,
                        Some('\\') => {}
                        _ => return Err(format!("the hunk {header} is cut short or damaged")),
                    }
                    keep(line.unwrap_or_default());
                }
            }
        }
        let inside = |file: &&String| {
            let mut parts = Path::new(file).components();
            parts.all(|part| matches!(part, Component::Normal(_)))
        };
        if let Some(file) = files.iter().find(|file| !inside(file)) {
            return Err(format!("{file} is outside the kernel tree"));
        }
        Ok(Self {
            name: name.to_owned(),
            diff,
            files,
            prerequisite: false,
        })
    }

    /// Applies the patch to a tree of hard links, without writing through any of them.
    pub fn apply(&self, tree: &Path, source_name: &str) -> Result<()> {
        for file in &self.files {
            unshare(&tree.join(file))?;
        }
        let trial = self.run(tree, &["--dry-run"])?;
        if trial.status.success() && self.run(tree, &[])?.status.success() {
            return Ok(());
        }
        let name = &self.name;
        if !self
            .run(tree, &["--dry-run", "--reverse"])?
            .status
            .success()
        {
            let said = String::from_utf8_lossy(&[trial.stdout, trial.stderr].concat()).into_owned();
            let said = said.trim_end();
            refuse!("{name} does not apply to {source_name}:\n{said}");
        }
        if !self.prerequisite {
            refuse!("{source_name} has {name} already; the kernel patch-0 builds a tree as it is");
        }
        host::note(format!("{source_name} has {name} already; skipping it"));
        Ok(())
    }

    fn run(&self, tree: &Path, options: &[&str]) -> Result<Output> {
        let mut input = tempfile::tempfile()?;
        let full = || format!("cannot write to {}", std::env::temp_dir().display());
        input.write_all(self.diff.as_bytes()).with_context(full)?;
        input.rewind()?;
        let mut patch = host::tool("patch -p1 --force --fuzz=0 --no-backup-if-mismatch")?;

        Ok(patch
            .args(options)
            .current_dir(tree)
            .stdin(input)
            .output()?)
    }
}

/// Replaces a hard link by a copy.
fn unshare(path: &Path) -> Result<()> {
    if path.is_file() {
        let copy = path.with_file_name(".lab-copy");
        fs::copy(path, &copy)?;
        fs::rename(&copy, path)?;
    }
    Ok(())
}

/// Turns `a/mm/slub.c` into `mm/slub.c`.
fn tree_path(name: &str) -> Option<String> {
    let (_, path) = name.split_once('/').filter(|_| name != "/dev/null")?;
    Some(path.to_owned())
}

/// Splits `@@ -1,2 +3,4 @@ f()` into its part up to `f()` and the two line counts.
fn hunk_header(line: &str) -> Option<(&str, usize, usize)> {
    let (ranges, _) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = ranges.split_once(" +")?;
    let count = |range: &str| range.split_once(',').map_or(Ok(1), |(_, n)| n.parse()).ok();
    Some((&line[..ranges.len() + 7], count(old)?, count(new)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "diff --git a/k/a.c b/k/a.c\n--- a/k/a.c\n+++ b/k/a.c\n\
                        @@ -1,3 +1,2 @@\n a\n \n-- \n";

    #[test]
    fn only_the_diff_counts() {
        let mail = "Subject: x\n\n--- a/quoted\n+++ b/quoted\n---\n k/a.c | 1 -\n\n\
                    diff --git a/k/a.c b/k/a.c\nindex 12..34 100644\n--- a/k/a.c\n+++ b/k/a.c\n\
                    @@ -1,3 +1,2 @@ int f()\n a\n\n-- \n-- \n2.47.3\n";
        let patch = Patch::parse("x", mail).unwrap();
        assert_eq!(patch.diff, DIFF);
        assert_eq!(Vec::from_iter(patch.files), ["k/a.c"]);
    }

    #[test]
    fn a_mailbox_is_applied_one_mail_at_a_time() {
        let mail = |body| format!("From git@z Thu Jan  1 00:00:00 1970\nSubject: x\n\n---\n{body}");
        let mailbox = [mail("A cover letter\n"), mail(DIFF), mail(DIFF)].concat();
        let patches = Patch::parse_mailbox("x", &mailbox).unwrap();
        let found = Vec::from_iter(patches.iter().map(|patch| (&*patch.name, &*patch.diff)));
        assert_eq!(found, [("patch 1 of x", DIFF), ("patch 2 of x", DIFF)]);
    }

    #[test]
    fn a_new_file_is_listed_once() {
        let text = "--- /dev/null\n+++ b/n.h\t2026-01-01\n@@ -0,0 +1 @@\n+x\n\\ No newline\n";
        let patch = Patch::parse("x", text).unwrap();
        assert!(patch
            .diff
            .ends_with("+++ b/n.h\n@@ -0,0 +1 @@\n+x\n\\ No newline\n"));
        assert_eq!(Vec::from_iter(patch.files), ["n.h"]);
    }

    #[test]
    fn damage_is_named() {
        let cause = |text: &str| Patch::parse_mailbox("x", text).unwrap_err();
        assert!(cause("words").contains("no diff"));
        assert!(cause(DIFF.trim_end_matches("-- \n")).contains("cut short"));
        assert!(cause(&DIFF.replace("k/", "../")).contains("outside"));
    }
}
