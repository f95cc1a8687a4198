#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The largest settings, and many loads.
#
# lab: full kernels=floor,tuned cpus=2
# lab: full kernels=tuned flavor=debug cpus=2

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

# Longer than the limits of the soft lockup (20 s) and RCU stall (21 s) detectors.
# run_tests fails a test during which either spoke.
HOLD=25

repeat_run() {
	while write_run "$1"; do :; done
}

# holds_no_cpu BENCHMARK
holds_no_cpu() {
	load cpu=all work=1000
	make_runs_long
	start_runner repeat_run "$1"
	sleep "$HOLD"
	stop_run
}

largest_with_preemption_disabled() {
	holds_no_cpu preempt_nested
}

largest_inside_rcu() {
	holds_no_cpu rcu_nested
}

largest_wake_ups() {
	holds_no_cpu wake_fair_local
}

largest_report() {
	load iterations=1 samples=1000
	same "samples" "$(field rust_rcu samples | wc -l)" 1000
	fits_72_columns results
}

kernel_kib() {
	echo 2 >/proc/sys/vm/drop_caches
	# For memory that is freed after a grace period.
	sleep 2
	awk '/^(SUnreclaim|VmallocUsed|KernelStack|Percpu):/ { sum += $2 } END { print sum }' \
		/proc/meminfo
}

load_and_unload() {
	for _ in $(seq "$1"); do
		load iterations=1 samples=500 run=preempt
		cat "$DIR/results.json" >/dev/null
		rmmod preempt_bench
	done
}

two_hundred_loads_leak_nothing() {
	load_and_unload 20
	before=$(kernel_kib)
	load_and_unload 200
	growth=$(($(kernel_kib) - before))

	# A report, a file's buffer or a thread would each be over 16 KiB a load.
	echo "kernel memory grew by $growth KiB"
	holds "growth" "$growth < 200 * 8"
	is_idle
}

run_tests largest_with_preemption_disabled largest_inside_rcu largest_wake_ups \
	largest_report two_hundred_loads_leak_nothing
