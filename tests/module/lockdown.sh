#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# A locked-down kernel opens only read-only files, and they are enough.
# Lockdown lasts until reboot, so this turns it on only in an emulator.
#
# lab: full kernels=tuned flavor=debug

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

LOCKDOWN=/sys/kernel/security/lockdown

results_are_readable() {
	[ -f "$LOCKDOWN" ] || mount -t securityfs none /sys/kernel/security 2>/dev/null || :
	[ -f "$LOCKDOWN" ] || skip "needs CONFIG_SECURITY_LOCKDOWN_LSM"

	# Loaded first, because a locked-down kernel refuses an unsigned module.
	load run=rcu,wake_fifo_local samples=2 wakeups=4
	if grep -qF '[none]' "$LOCKDOWN"; then
		[ "$(environment emulated)" = true ] || skip "the kernel is not locked down"
		echo integrity >"$LOCKDOWN"
	fi

	! put run rcu 2>/dev/null || fail "run can be written"
	same "benchmarks" "$(result_names)" "rcu wake_fifo_local"
	same "samples" "$(environment samples) $(field rcu samples | wc -l)" "2 2"
	fits_72_columns results latency benchmarks
}

run_tests results_are_readable
