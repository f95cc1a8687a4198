#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: extra kernels=tuned flavor=distro cpus=2 cmdline=nohz_full=1 programs=hackbench,stress-ng
#
# With nohz_full the kernel tracks each entry from user mode and each return, and
# warns if one finds the wrong state. Every other guest has that turned off.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

TRACING=/sys/kernel/tracing
mount -t tracefs tracing $TRACING

tracked_under_load() {
	same "tickless CPUs" "$(cat /sys/devices/system/cpu/nohz_full)" 1
	under_stress taskset 2 stress-ng -q --kill 1 --fault 1 --sigsegv 1 -t 1
}

entries_and_returns_alternate() {
	echo 1 >"$TRACING/events/context_tracking/enable"
	taskset 2 dd if=/dev/zero of=/dev/null count=500 status=none
	echo 0 >"$TRACING/events/context_tracking/enable"
	grep -o 'user_e[a-z]*' "$TRACING/per_cpu/cpu1/trace" >events
	holds "entries and returns" "$(wc -l <events) >= 2000"
	same "repeats" "$(uniq -d events)" ""
}

run_tests tracked_under_load entries_and_returns_alternate
