// SPDX-License-Identifier: GPL-2.0

//! Finds which of a side's files are from one boot.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::read::Reading;
use super::words::list;

/// Clocks that put a boot within this many seconds of another's tell of the same one.
const SAME_START: f64 = 3.0;

/// When the file was written, and when the machine had started.
fn clock(reading: &Reading) -> Option<(f64, f64)> {
    let read = |key: &str| {
        reading
            .log
            .environment
            .get(key)?
            .first()?
            .parse::<f64>()
            .ok()
    };
    Some((read("epoch-secs")?, read("epoch-secs")? - read("uptime")?))
}

/// The boot that the path numbers, as `boot2/run1.log` and `pipe-boot2.log` do. The side's own
/// folder counts, and those above it do not.
fn numbered(root: &Path, file: &Path) -> Option<String> {
    let path = file.strip_prefix(root.parent().unwrap_or(root)).ok()?;
    let path = path.to_string_lossy();
    // A date or a version is no boot's number.
    let number = regex!(r"(?i)^(.*/)?[^/]*boot[-_ ]?0*([0-9]{1,3})(?:$|[^0-9.]|\.[^0-9])");
    let found = number.captures(&path)?;
    let folder = found.get(1).map_or("", |folder| folder.as_str());
    Some(format!("{folder}boot{}", &found[2]))
}

fn is_a_boot(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    regex!("(?i)boot(?:$|[^s])").is_match(&name)
}

/// Whether the folders below `root` repeat a row. Otherwise each has a tool of its own.
fn folders_repeat(root: &Path, files: &[(PathBuf, Reading)]) -> bool {
    let mut first = HashMap::new();
    let mut below = files.iter().filter(|(file, _)| file.parent() != Some(root));
    below.any(|(file, reading)| {
        let mut rows = reading.rows();
        rows.any(|row| *first.entry(row).or_insert(file.parent()) != file.parent())
    })
}

/// Names the boot of each file: by its boot ID, its clock, its name or its folder, in that order.
/// Also gives a warning for files that share a boot although their names do not say so.
pub fn identify(root: &Path, files: &[(PathBuf, Reading)]) -> (Vec<String>, Option<String>) {
    let by_folder = folders_repeat(root, files);
    let (mut clocks, mut boots) = (Vec::<((f64, f64), String)>::new(), Vec::new());
    let mut members: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (file, reading) in files {
        let shown = file.display().to_string();
        let named = numbered(root, file);
        let folder = file
            .parent()
            .filter(|&it| it != root && (by_folder || is_a_boot(it)));
        let placed = named.clone().or(folder.map(|it| it.display().to_string()));
        let mut boot = placed.unwrap_or(shown.clone());
        if let Some(ids) = reading.log.environment.get("boot_id") {
            boot = list(ids);
        } else if let Some((now, start)) = clock(reading) {
            // Runs that end in the same second are from a clock that starts anew with each boot.
            let same =
                |(then, since): (f64, f64)| then != now && (since - start).abs() <= SAME_START;
            match clocks.iter().find(|(clock, _)| same(*clock)) {
                Some((_, earlier)) => boot.clone_from(earlier),
                None => clocks.push(((now, start), boot.clone())),
            }
        }
        members
            .entry(boot.clone())
            .or_default()
            .push((shown, named));
        boots.push(boot);
    }
    let unforeseen = members.into_values().filter(|files| {
        let (_, first) = &files[0];
        files[1..]
            .iter()
            .any(|(_, name)| name.is_none() || name != first)
    });
    let describe = |files: Vec<(String, _)>| format!("({})", list(files.iter().map(|it| &it.0)));
    let shared = Vec::from_iter(unforeseen.map(describe));
    let warning = format!(
        "these files share a boot, which counts once: {}",
        list(&shared)
    );
    (boots, (!shared.is_empty()).then_some(warning))
}
