#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: all kernels=stock,paca,tuned cpus=2 programs=hackbench,stress-ng
# lab: full args=full cmdline=preempt=full
# lab: full args=lazy cmdline=preempt=lazy
# lab: full args=full cmdline=preempt=full kernels=tuned flavor=debug
#
# Every preemption mode can be set at boot and at run time, and the module
# reports the one in force. The argument is the mode that was set at boot.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

SWITCH=/sys/kernel/debug/sched/preempt
at_boot=$1

in_force() {
	same "the kernel's mode" "$(sed 's/.*(\(.*\)).*/\1/' "$SWITCH")" "$1"
	same "the module's mode" "$(environment preempt)" "$1"
}

set_at_boot() {
	load
	in_force "$at_boot"
}

# A new mode needs a line in the header above.
no_mode_is_left_out() {
	same "modes offered" "$(tr -d '()' <"$SWITCH" | xargs)" "full lazy"
}

cycle_modes() {
	for mode in full lazy; do
		echo "$mode" >"$SWITCH"
		in_force "$mode"
	done
}

switched_under_load() {
	load
	under_stress cycle_modes
	echo "$at_boot" >"$SWITCH"
}

run_tests set_at_boot no_mode_is_left_out switched_under_load
