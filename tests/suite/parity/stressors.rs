// SPDX-License-Identifier: GPL-2.0

//! Every stressor of stress-ng must end on `tuned` as it can on `stock`.

use std::{fs, time::Duration};

use anyhow::{ensure, Context, Result};

use crate::{host, suite::Cx};

/// How many more times `stock` runs a stressor that ended otherwise on `tuned`.
const RETRIES: usize = 40;

/// How a stressor ends that ran and verified its work.
const PASSED: &str = "0/worked";

/// A stressor's name, and how it ended.
type Ending = (String, String);

pub fn run(cx: &Cx) -> Result<()> {
    let mut stock = boot(cx, "stock", &[])?;
    let tuned = boot(cx, "tuned", &[])?;
    ensure!(stock.len() == tuned.len(), "some stressors did not run");
    let passed = stock.iter().filter(|(_, status)| status == PASSED).count();
    ensure!(2 * passed > stock.len(), "most stressors fail on stock");

    let doubtful = tuned.iter().filter(|ending| !stock.contains(ending));
    let doubtful = Vec::from_iter(doubtful.map(|(name, _)| name.as_str()));
    if !doubtful.is_empty() {
        cx.note(format!("run again on stock: {}", doubtful.join(" ")));
        stock.extend(boot(cx, "stock", &doubtful.repeat(RETRIES))?);
    }
    for ending in &tuned {
        cx.check(&ending.0, seen_on_stock(ending, &stock));
    }
    Ok(())
}

fn seen_on_stock(ending @ (name, status): &Ending, stock: &[Ending]) -> Result<()> {
    let runs = stock.iter().filter(|(other, _)| other == name);
    let statuses = Vec::from_iter(runs.map(|(_, status)| status.as_str())).join(" ");
    that!(
        stock.contains(ending),
        "its status is {status} on tuned, and {statuses} on stock"
    )
}

/// Runs the stressors named, or all of them.
fn boot(cx: &Cx, kernel: &str, names: &[&str]) -> Result<Vec<Ending>> {
    let guest = super::guest(kernel)?
        .cpus(2)
        .memory(1024)
        // An instruction takes 64 ns, so each of the script's time limits bounds the work.
        .qemu_args(&["-icount", "shift=6"])
        .programs(&["stress-ng"])
        .put(host::asset("tests/parity/stressors.sh")?)
        .command(&[&["./stressors.sh"], names].concat())
        .expect("invoked oom-killer")
        .timeout(Duration::from_secs(3600));
    let output = guest.run()?.success()?;
    let log = host::log_path("parity")?;
    fs::write(&log, &output.stderr)?;
    let ending = |line: &str| {
        let (name, status) = line.split_once(' ').context("a line has no status")?;
        Ok((name.to_owned(), status.to_owned()))
    };
    let endings: Vec<_> = output.text().lines().map(ending).collect::<Result<_>>()?;
    let passed = endings.iter().filter(|(_, s)| s == PASSED).count();
    let (all, log) = (endings.len(), log.display());
    cx.note(format!("{kernel}: {passed} of {all} pass; see {log}"));
    Ok(endings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_same_stressor_did_on_stock_is_excused() {
        let ending = |name: &str, status: &str| (name.to_owned(), status.to_owned());
        let stock = [("kill", "0"), ("pipe", "0"), ("pipe", "2"), ("tee", "2")];
        let stock = stock.map(|(name, status)| ending(name, status));
        let judge = |name, status| seen_on_stock(&ending(name, status), &stock);
        assert!(judge("pipe", "0").is_ok() && judge("pipe", "2").is_ok());
        assert!(judge("kill", "2").is_err() && judge("tee", "0").is_err());
        assert_eq!(
            judge("pipe", "137").unwrap_err().to_string(),
            "its status is 137 on tuned, and 0 2 on stock"
        );
    }
}
