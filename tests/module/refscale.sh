#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The module agrees with the kernel's own refscale, in the same guest.
# It needs refscale.ko and torture.ko in the working directory, or installed.
#
# lab: quick kernels=stock,tuned icount modules=kernel/torture.ko,kernel/rcu/refscale.ko

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

RUNS=5

load_refscale() {
	if [ -f refscale.ko ]; then
		[ -d /sys/module/torture ] || insmod torture.ko
		insmod refscale.ko "$@"
	else
		modprobe refscale "$@" 2>/dev/null || skip "refscale.ko is missing"
	fi
}

# Its time for a loop in each run, in nanoseconds, which here are instructions.
refscale_runs() {
	log_since_mark | sed '1,/Time(ns)/d' | grep -o '[0-9]*\.[0-9][0-9][0-9]$'
}

refscale_is_done() {
	[ "$(refscale_runs | wc -l)" -ge "$RUNS" ]
}

# agrees NAME
agrees() {
	load_with_icount run="$1"
	ours=$(field "$1" value)

	load_refscale scale_type="$1" nreaders=1 loops=10000 nruns="$RUNS" shutdown_secs=0
	trap 'rmmod refscale' EXIT
	eventually refscale_is_done
	theirs=$(refscale_runs | sort -n | head -n 1)

	# refscale does not subtract its loop, which takes up to three instructions,
	# nor the reading of its clock. Its RCU section is empty, which can save two.
	echo "$1: $ours instructions; refscale, with its loop: $theirs"
	holds "$1" "$theirs >= $ours && $theirs < $ours + 3.5"
}

preempt() {
	agrees preempt
}

rcu() {
	agrees rcu
}

# refscale runs its other loops with preemption disabled, which changes their cost.
run_tests preempt rcu
