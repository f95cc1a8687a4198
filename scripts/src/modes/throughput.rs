// SPDX-License-Identifier: GPL-2.0

//! What hackbench and tbench cost in one mode, and how hackbench is scheduled.

use anyhow::{ensure, Context, Result};
use fs_err as fs;

use super::Setting;
use crate::host;
use crate::measure::{marked, Counter, Tool, Window, Workload};
use crate::results::{Row, INSTRUCTIONS};

/// Every figure is the difference between a long run and a short one, as in `lab cost`.
const HACKBENCH: &str = "hackbench-process-socket-2";
const LOOPS: [u32; 2] = [5, 55];
const REQUESTS: [u32; 2] = [200, 2200];

pub fn measure(setting: &Setting, samples: u32) -> Result<Vec<Row>> {
    let load = host::guest_root(&["dbench"])?.join("usr/share/dbench/client.txt");
    let load = fs::read_to_string(load)?;
    let load: Vec<_> = load.lines().take(REQUESTS[1] as usize).collect();
    let hackbench = Workload::named(HACKBENCH)?;
    let guest = setting
        .guest(&script(&hackbench, samples))
        .programs(&hackbench.programs())
        .programs_from(&["dbench"], &Tool::Tbench.programs())
        .file("client.txt", load.join("\n") + "\n");
    let (output, windows) = Counter::new(setting.kernel).count(guest)?;
    rows(&setting.name(), &output.success()?.text(), &windows)
}

/// Prints involuntary switches and scheduling delay for each run of hackbench.
///
/// tbench runs for a time, not for an amount of work. So it reads its load from a FIFO, and each
/// count covers a fixed number of lines and a second in which to finish them.
fn script(hackbench: &Workload, samples: u32) -> String {
    let hackbench = marked(&hackbench.command("$loops"));
    let feed = marked(r#"sh -c "head -n $lines client.txt >&3; sleep 1""#);
    let ([few_loops, many_loops], [few_lines, many_lines]) = (LOOPS, REQUESTS);
    format!(
        r#"delay() {{ awk '$1 == "cpu0" {{ print $9 }}' /proc/schedstat; }}
        sent() {{ cat /sys/class/net/lo/statistics/tx_packets; }}
        for loops in $(yes {few_loops} {many_loops} | head -n {samples}); do
            before=$(delay)
            time -f %c -o switches {hackbench} >/dev/null
            echo $(cat switches) $(($(delay) - before))
        done

        mkfifo load
        exec 3<>load
        tbench_srv >&2 &
        sleep 1
        tbench -t 3600 -c load 1 127.0.0.1 >&2 &
        sleep 3
        cat client.txt >&3
        sleep 1
        for lines in $(yes {few_lines} {many_lines} | head -n {samples}); do
            before=$(sent)
            {feed}
            [ $(($(sent) - before)) -ge $lines ] || {{ echo 'tbench has stopped' >&2; exit 1; }}
        done"#
    )
}

/// `windows` has hackbench's short and long runs in turn, and then tbench's.
fn rows(column: &str, printed: &str, windows: &[Window]) -> Result<Vec<Row>> {
    let numbers = printed.split_whitespace().map(str::parse::<f64>);
    let numbers: Vec<_> = numbers
        .collect::<Result<_, _>>()
        .with_context(|| format!("unexpected output from the guest: {printed}"))?;
    ensure!(
        !windows.is_empty() && windows.len().is_multiple_of(4) && numbers.len() == windows.len(),
        "the guest gave {} counts and {} scheduler figures",
        windows.len(),
        numbers.len()
    );
    let counts: Vec<_> = windows.iter().map(|window| window.kernel as f64).collect();
    let (hackbench, tbench) = counts.split_at(counts.len() / 2);
    let field = |i| Vec::from_iter(numbers.iter().copied().skip(i).step_by(2));

    let messages = Workload::named(HACKBENCH)?.operations_in(LOOPS[1] - LOOPS[0]) as u32;
    let row = |name, runs: &[f64], operations: u32, unit| {
        let each = |pair: &[f64]| (pair[1] - pair[0]) / f64::from(operations);
        let samples = runs.chunks_exact(2).map(each).collect();
        Row::median(column, name, samples, unit)
    };
    Ok(vec![
        row("hackbench", hackbench, messages, INSTRUCTIONS),
        row("tbench", tbench, REQUESTS[1] - REQUESTS[0], INSTRUCTIONS),
        row("involuntary", &field(0), messages / 1000, "switches"),
        row("delay", &field(1), messages, INSTRUCTIONS),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    const MESSAGES: u32 = 50 * 2 * 400;

    #[test]
    fn the_short_run_is_taken_from_the_long_one() {
        let requests = u64::from(REQUESTS[1] - REQUESTS[0]);
        let counts = [9, 9 + 7 * u64::from(MESSAGES), 4, 4 + 5 * requests];
        let windows = counts.map(|kernel| {
            let mut window = Window::default();
            window.kernel = kernel;
            window
        });
        let thousands = MESSAGES / 1000;
        let printed = format!("1 100\n{} {}\n", 1 + 3 * thousands, 100 + 2 * MESSAGES);
        let found = rows("stock/lazy", &printed, &windows).unwrap();
        let values: Vec<_> = found.iter().map(|row| row.value).collect();
        assert_eq!(values, [7.0, 5.0, 3.0, 2.0]);
        assert!(rows("stock/lazy", "1 100\n", &windows).is_err());
    }
}
