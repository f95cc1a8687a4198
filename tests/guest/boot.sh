#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: quick kernels=floor,stock,paca,tuned cpus=2 programs=hackbench,stress-ng
# lab: full kernels=patch-N cpus=2 programs=hackbench,stress-ng
#
# The kernel boots, is the one that was asked for, and does some work.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

selinux_enforces() {
	same enforce "$(cat /sys/fs/selinux/enforce)" 1
}

module_loads_reads_and_unloads() {
	load
	same "the count" "$(environment preempt_count)" "$(count_place "$LAB_KERNEL")"
	for name in preempt rcu; do
		grep -q "^$name " "$DIR/results" || fail "there is no row for $name"
	done
	rmmod preempt_bench
	[ ! -e "$DIR" ] || fail "$DIR outlived the module"
}

workloads_run() {
	stress_once
}

run_tests selinux_enforces module_loads_reads_and_unloads workloads_run
