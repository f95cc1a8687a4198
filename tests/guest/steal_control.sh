#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: all kernels=steal cpus=8 threads=2 programs=hackbench,stress-ng
# lab: quick args=shared
# lab: full args=shared flavor=debug
# lab: full args=churn flavor=debug
# lab: full args=dedicated flavor=debug cpu=power9 machine=powernv cpus=2 threads=1
#
# The mask's file and the policy module. QEMU's pseries is always a shared LPAR,
# so powernv stands in for a dedicated one.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

CPUS=/sys/devices/system/cpu
DIR=/sys/kernel/debug/steal_policy

reset() {
	[ ! -d /sys/module/steal_policy ] || rmmod steal_policy
	echo >"$CPUS/paravirt"
}

load_policy() {
	reset
	insmod /steal_policy.ko "$@"
}

state() {
	sed -n "s/^$1: //p" "$DIR/state"
}

marks_are() {
	[ "$(cat "$CPUS/paravirt")" = "$1" ]
}

periods_passed() {
	[ "$(state periods)" -ge "$1" ]
}

wait_periods() {
	eventually periods_passed $(($(state periods) + $1))
}

# decided LINE...: these are the last decisions, without their times.
decided() {
	same decisions "$(tail -n $# "$DIR/decisions" | sed 's/^[0-9.]* s: //')" "$(printf '%s\n' "$@")"
}

# invalid FILE TEXT CAUSE: the write gets EINVAL, logs the cause and changes nothing.
invalid() {
	before=$(cat "$1")
	mark_log
	! (DIR=${1%/*} put "${1##*/}" "$2") 2>/dev/null || fail "$1 accepted '$2'"
	grep -q 'Invalid argument' "$TMP/error" || fail "'$2': $(cat "$TMP/error")"
	log_since_mark | grep -qF -- "$3" || fail "'$3' is not in: $(log_since_mark)"
	same "$1" "$(cat "$1")" "$before"
}

lists_are_read_as_typed() {
	reset
	for text in '2-3,6' ' 2,3 6 ' '2-3,6\r' '\n2-3\n\n6'; do
		echo >"$CPUS/paravirt"
		(DIR=$CPUS put paravirt "$text")
		same "'$text'" "$(cat "$CPUS/paravirt")" 2-3,6
	done
}

bad_lists_change_nothing() {
	echo 6-7 >"$CPUS/paravirt"
	for text in x 3-1 8 -1 2,99999999999 '1\nx'; do
		invalid "$CPUS/paravirt" "$text" "is not a list of CPUs within 0-7"
	done
	for text in all 0-7 0,2,4,6; do
		invalid "$CPUS/paravirt" "$text" "would leave no whole core in use"
	done
}

defaults() {
	load_policy
	same settings "$(cat "$DIR/high" "$DIR/low" "$DIR/period_ms" | xargs)" "5 2 1000"
	same source "$(state source)" hypervisor
	[ ! -e "$DIR/test_steal" ] || fail "test_steal is there without test=1"
}

# QEMU never writes a guest's steal counters, however long its CPUs wait.
qemu_reports_no_steal() {
	load_policy period_ms=100
	stress_once
	wait_periods 1
	same "every decision" "$(cut -d ' ' -f 3- "$DIR/decisions")" \
		"steal 0.00% is below 2%: every core is in use"
}

cores_go_and_come_back() {
	load_policy test=1 period_ms=100
	put test_steal 6
	eventually marks_are 2-7
	wait_periods 3
	decided "steal 6.00% is above 5%: give up core 3" "steal 6.00% is above 5%: give up core 2" \
		"steal 6.00% is above 5%: give up core 1" "steal 6.00% is above 5%: keep the last core"
	same cores "$(state cores_in_use) $(state cores_avoided)" "1 3"

	for steal in 5 2; do
		put test_steal "$steal"
		wait_periods 3
		marks_are 2-7 || fail "$steal% moved a core"
	done
	put low 3
	eventually marks_are ""
	wait_periods 2
	decided "steal 5.00% is within 2% to 5%: no change" "steal 2.00% is below 3%: take back core 1" \
		"steal 2.00% is below 3%: take back core 2" "steal 2.00% is below 3%: take back core 3" \
		"steal 2.00% is below 3%: every core is in use"
}

unloading_restores_every_cpu() {
	load_policy test=1 period_ms=100
	put test_steal 50
	eventually marks_are 2-7
	rmmod steal_policy
	marks_are "" || fail "marks outlived the module"
	[ ! -e "$DIR" ] || fail "$DIR outlived the module"
}

offline_cores_do_not_count() {
	load_policy test=1 period_ms=100
	echo 0 | tee "$CPUS"/cpu[013]/online
	put test_steal 50
	eventually marks_are 4-7
	wait_periods 2
	decided "steal 50.00% is above 5%: keep the last core"
	echo 1 | tee "$CPUS"/cpu[013]/online
	eventually marks_are 2-7
}

bad_settings_change_nothing() {
	load_policy
	invalid "$DIR/high" 2 "low (2) must be below high (2)"
	invalid "$DIR/low" 9 "low (9) must be below high (5)"
	invalid "$DIR/high" 101 "high: 101 is out of range (0 to 100)"
	invalid "$DIR/low" 1.5 'low: "1.5" is not a whole number'
	invalid "$DIR/period_ms" 0 "period_ms: 0 is out of range"
	put high '\0357\0273\0277 20\r'
	same high "$(cat "$DIR/high")" 20

	reset
	echo 6-7 >"$CPUS/paravirt"
	for parameter in low=5 high=101 period_ms=99; do
		mark_log
		! insmod /steal_policy.ko "$parameter" 2>/dev/null || fail "$parameter was accepted"
		log_since_mark | grep -q "steal_policy: .*${parameter#*=}" || fail "$parameter: no cause"
	done
	marks_are 6-7 || fail "a refused load changed the marks"
}

churn_once() {
	put test_steal 50
	echo 0 | tee "$CPUS"/cpu[017]/online
	put test_steal 0
	echo 1 | tee "$CPUS"/cpu[017]/online
	echo 0-5 >"$CPUS/paravirt"
	load_policy test=1 period_ms=100
} >/dev/null

# The policy, a writer, hotplug and unloading all at once.
churn() {
	load_policy test=1 period_ms=100
	under_stress churn_once
}

dedicated_lpar_is_left_alone() {
	load_policy test=1 period_ms=100
	log_since_mark | grep -q "not a shared-processor LPAR, so the policy does nothing"
	same state "$(state active)" "no, this is not a shared-processor LPAR"
	put test_steal 50
	sleep 2
	same "marks and decisions" "$(cat "$CPUS/paravirt" "$DIR/decisions")" ""
	echo 1 >"$CPUS/paravirt"
	rmmod steal_policy
	marks_are 1 || fail "unloading cleared a mark that was made by hand"
}

case $1 in
churn) run_tests churn ;;
dedicated) run_tests dedicated_lpar_is_left_alone ;;
esac
run_tests lists_are_read_as_typed bad_lists_change_nothing defaults qemu_reports_no_steal \
	cores_go_and_come_back unloading_restores_every_cpu offline_cores_do_not_count \
	bad_settings_change_nothing
