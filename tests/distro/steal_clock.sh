#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What steal_clock/add_steal.c adds to the two counters must reach /proc/stat.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/../guest/lib.sh"

# In hundredths of a second.
stolen() {
	awk '$1 == "cpu" { print $9 }' /proc/stat
}

both_counters_are_read() {
	same "steal at first" "$(stolen)" 0
	taskset 1 insmod add_steal.ko ready_seconds=2 enqueued_seconds=5
	# The next tick on that CPU accounts for it.
	taskset 1 sleep 1
	holds "steal" "$(stolen) >= 699 && $(stolen) <= 700"
}

run_tests both_counters_are_read
