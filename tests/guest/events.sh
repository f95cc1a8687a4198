#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: all kernels=tuned cpus=4 programs=hackbench,stress-ng
# lab: full kernels=paca,tuned
# lab: full cpu=power9 hash
# lab: full flavor=debug
# lab: full flavor=debug cpu=power8
# lab: full flavor=debug cpu=power9 machine=powernv cpus=2
# lab: full flavor=debug cpu=power8 machine=powernv cpus=2
#
# CPU hotplug and NMIs that return, under load.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

CPUS=/sys/devices/system/cpu
LAST=$(($(nproc) - 1))

cycle_cpus() {
	for cpu in $(seq "$LAST"); do
		echo 0 >"$CPUS/cpu$cpu/online"
	done
	same "online CPUs" "$(cat "$CPUS/online")" 0
	for cpu in $(seq "$LAST"); do
		echo 1 >"$CPUS/cpu$cpu/online"
		# With a stale count, the CPU would complain as it scheduled this.
		taskset -c "$cpu" sleep 0.01
	done
	same "online CPUs" "$(cat "$CPUS/online")" "0-$LAST"
}

hotplug() {
	need_cpus 2
	under_stress cycle_cpus
}

system_resets() {
	awk '$1 == "NMI:" { for (i = 2; $i ~ /^[0-9]+$/; i++) n += $i } END { print n + 0 }' \
		/proc/interrupts
}

# sysrq-l has each of the other CPUs print its stack from a system reset.
backtrace() {
	echo l >/proc/sysrq-trigger
	sleep 0.5
}

nmi() {
	need_cpus 2
	before=$(system_resets)
	under_stress backtrace
	[ "$(system_resets)" -gt "$before" ] && return
	! grep -q '^platform.*pSeries' /proc/cpuinfo || fail "no system reset arrived"
	skip "this machine sends ordinary IPIs in place of system resets"
}

run_tests hotplug nmi
