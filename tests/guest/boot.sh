#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: all cpus=2 programs=hackbench,stress-ng
# lab: quick kernels=stock,tuned
# lab: quick kernels=lts tests=selinux_enforces,mitigations_are_in_force,workloads_run
# lab: quick kernels=tuned mitigations=power9
# lab: full kernels=floor,paca,trained
# lab: extra kernels=trained flavor=distro-clang
# lab: extra kernels=part-ends tests=selinux_enforces,workloads_run
# lab: full kernels=tuned flavor=soft-mask tests=pipes_and_signals
#
# The kernel boots, is the one that was asked for, and does some work.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

selinux_enforces() {
	same enforce "$(cat /sys/fs/selinux/enforce)" 1
}

# QEMU asks for POWER9's on any CPU; the lab's default turns four of them off.
mitigations_are_in_force() {
	cd /sys/kernel/debug/powerpc || fail "there is no debugfs"
	for name in barrier_nospec count_cache_flush link_stack_flush; do
		same "$name" "$(cat "$name")" 1
	done
	[ "$LAB_MITIGATIONS" = power9 ] && on=1 || on=0
	for name in rfi_flush entry_flush uaccess_flush stf_barrier; do
		same "$name" "$(cat "$name")" "$on"
	done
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

pipes_and_signals() {
	hackbench --pipe -g 1 -f 3 -l 20 >/dev/null
	stress-ng --kill 1 --kill-ops 20 --quiet
}

[ $# = 0 ] || run_tests "$@"
run_tests selinux_enforces mitigations_are_in_force module_loads_reads_and_unloads workloads_run
