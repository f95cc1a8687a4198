#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: all kernels=tuned kexec=tuned cpus=2 programs=hackbench,stress-ng
# lab: all 'expect=sysrq triggered crash' 'expect=Oops: System Reset'
# lab: full args=jump kernels=stock
# lab: full args=jump kexec=stock
# lab: full args=jump kernels=stock hash
# lab: full args=jump kexec=stock hash
# lab: full args=panic
# lab: full args=panic hash
# lab: full args=nmi monitor=nmi
# lab: full args=nmi monitor=nmi hash
#
# Starts a second kernel under load: by kexec (jump), or as the crash kernel
# after a panic or a system reset (nmi). Only the second kernel prints KTAP.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

how=$1

if [ "$LAB_BOOT" = 1 ]; then
	[ "$how" = jump ] || lab-kexec -p || exit
	start_stress
	eventually test -e "$TMP/stressed" || exit
	case $how in
	jump) lab-kexec ;;
	panic) echo c >/proc/sysrq-trigger ;;
	nmi) echo "# ready for the monitor" && sleep 120 ;;
	esac
	fail "the first kernel is still running"
fi

second_kernel_runs() {
	load
	same "the count" "$(environment preempt_count)" "$(count_place "$LAB_SECOND_KERNEL")"
	if [ "$how" = jump ]; then
		same "online CPUs" "$(nproc)" 2
	else
		grep -q elfcorehdr= /proc/cmdline || fail "this is not a crash kernel"
	fi
	stress_once
}

run_tests second_kernel_runs
