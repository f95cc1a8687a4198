// SPDX-License-Identifier: GPL-2.0

//! Reads hackbench: rt-tests', the older program, and `perf bench sched messaging`.

use anyhow::{ensure, Result};

use super::{regex, whole_number, Log};

fn banner(line: &str) -> Option<String> {
    if line.starts_with("Running ") {
        let new = regex!(r"^Running in (process|threaded) mode with ([0-9]+) groups");
        let old = regex!(r"^Running with [0-9]+\*[0-9]+ \(== ([0-9]+)\) tasks");
        let new = new
            .captures(line)
            .map(|c| format!("hackbench {} g={}", &c[1], &c[2]));
        new.or_else(|| Some(format!("hackbench {} tasks", &old.captures(line)?[1])))
    } else if line.starts_with("# ") {
        let perf = regex!(r"^# ([0-9]+) groups == [0-9]+ (process|thread)").captures(line)?;
        Some(format!("messaging {} g={}", &perf[2], &perf[1]))
    } else {
        None
    }
}

pub fn read(text: &str, log: &mut Log) -> Result<()> {
    let mut name = "hackbench".to_owned();
    let mut running = false;
    for line in text.lines().map(str::trim_end) {
        if let Some(next) = banner(line) {
            // The older program's children print its banner again.
            let repeated = next == name && line.starts_with("Running with");
            ensure!(!running || repeated, "truncated: a run has no Time line");
            (name, running) = (next, true);
            if let Some((_, size)) = line.split_once("using ") {
                log.set(format!("{name}: size"), size);
            }
        } else if let Some(load) = line.strip_prefix("Each sender will pass ") {
            log.set(format!("{name}: load"), load);
        } else if let Some(time) = line.strip_prefix("Time: ").or_else(|| {
            let time = line.strip_prefix("Total time: ")?;
            time.strip_suffix(" [sec]")
        }) {
            // Without a banner, "Time: 12:30" is somebody else's line.
            if running || regex!(r"^ *[0-9]+[.,][0-9]+$").is_match(time) {
                let time = whole_number(time.trim_start(), 3, text)?;
                ensure!(time > 0.0, "a run took no time; give it more loops");
                log.push(&name, time, "s");
                running = false;
            }
        }
    }
    ensure!(!running, "truncated: the last run has no Time line");
    Ok(())
}
