#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: all kernels=steal cpus=8 threads=2 programs=hackbench,stress-ng
# lab: quick args=shared
# lab: extra args=shared flavor=debug
# lab: extra args=churn flavor=debug
# lab: extra args=dedicated flavor=debug cpu=power9 machine=powernv cpus=2 threads=1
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
	settings_are "5 2 1000 500 200 1000"
	same backoff "$(state backoff)" yes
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

# has_decided TEXT: some decision holds it.
has_decided() {
	grep -qF -- "$1" "$DIR/decisions"
}

# CPU time comes first, or the plain rule would act on the steal.
start_a_trial() {
	load_policy test=1 period_ms=100
	put test_cpu_time 100
	put test_steal 75
	eventually marks_are 2-7
	has_decided "steal 75.00% is above 5%: give up cores 1 to 3"
}

a_step_that_costs_time_is_undone() {
	start_a_trial
	put test_cpu_time 40
	eventually has_decided \
		"fell from 100.00% to 40.00%, so wait 16 periods or more: take back cores 1 to 3"
	eventually has_decided "is above 5%; the last trial failed: no change"
	same state "$(state cpu_time) $(state backoff)" "40.00% yes"
}

backoff_can_be_turned_off() {
	load_policy test=1 period_ms=100 backoff=0
	put test_cpu_time 100
	put test_steal 75
	eventually marks_are 2-7
	put test_cpu_time 40
	wait_periods 4
	decided "steal 75.00% is above 5%: give up core 1" "steal 75.00% is above 5%: keep the last core"
}

cpu_time_above() {
	[ "$(state cpu_time | cut -d . -f 1)" -gt "$1" ]
}

cpu_time_below() {
	! cpu_time_above "$1"
}

# Three busy threads, of which two share a core. QEMU reports no steal to take off.
cpu_time_counts_busy_cores() {
	load_policy period_ms=500
	eventually cpu_time_below 50
	pids=
	for cpu in 2 3 4; do
		taskset -c "$cpu" sh -c 'while :; do :; done' &
		pids="$pids $!"
	done
	trap 'kill $pids' EXIT
	eventually cpu_time_above 190
	wait_periods 1
	eventually cpu_time_below 270
}

settings_are() {
	same settings "$(cd "$DIR" && cat high low period_ms high_threshold low_threshold interval_ms |
		xargs)" "$1"
}

the_names_of_linux_7_4_work() {
	load_policy test=1 high_threshold=750 low_threshold=25 interval_ms=100
	settings_are "7.50 0.25 100 750 25 100"
	put test_steal 7
	eventually has_decided "steal 7.00% is within 0.25% to 7.50%: no change"
	put high_threshold 699
	eventually marks_are 2-7
	put low 1
	put interval_ms 100000
	settings_are "6.99 1 100000 699 100 100000"
	invalid "$DIR/low_threshold" 699 "low (6.99) must be below high (6.99)"
	invalid "$DIR/high_threshold" 10001 "high_threshold: 10001 is out of range (0 to 10000)"

	load_policy high=9 high_threshold=900 low_threshold=300 period_ms=200
	settings_are "9 3 200 900 300 200"
	reset
	mark_log
	! insmod /steal_policy.ko high=9 high_threshold=800 2>/dev/null || fail "both were accepted"
	log_since_mark | grep -qF "high=9 and high_threshold=800 disagree"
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
	for parameter in low=5 high=101 period_ms=99 high_threshold=10001 interval_ms=100001; do
		mark_log
		! insmod /steal_policy.ko "$parameter" 2>/dev/null || fail "$parameter was accepted"
		log_since_mark | grep -q "steal_policy: .*${parameter#*=}" || fail "$parameter: no cause"
	done
	marks_are 6-7 || fail "a refused load changed the marks"
}

# Core 3 is offline, so its marks are not the policy's to change. Hotplug holds
# up the writer and the policy together, and the policy has a step to take each
# time. If it wrote back a mask that it had read before, the write would be lost.
other_marks_survive_a_step() {
	load_policy test=1 period_ms=100
	echo 0 | tee "$CPUS"/cpu[67]/online
	(while [ ! -e "$TMP/done" ]; do
		echo 0 >"$CPUS/cpu1/online" && echo 1 >"$CPUS/cpu1/online"
	done) &
	trap 'touch "$TMP/done"; wait; echo 1 | tee "$CPUS"/cpu[67]/online' EXIT
	put test_steal 50
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		for mark in 6 7; do
			echo "$mark" >"$CPUS/paravirt"
			wait_periods 1
			marks=$(cat "$CPUS/paravirt")
			case $mark:$marks in
			6:*6 | 7:7 | 7:*,7) ;;
			*) fail "$mark was written, and the marks are $marks" ;;
			esac
		done
	done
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
churn) run_tests other_marks_survive_a_step churn ;;
dedicated) run_tests dedicated_lpar_is_left_alone ;;
esac
run_tests lists_are_read_as_typed bad_lists_change_nothing defaults qemu_reports_no_steal \
	cores_go_and_come_back a_step_that_costs_time_is_undone backoff_can_be_turned_off \
	cpu_time_counts_busy_cores the_names_of_linux_7_4_work unloading_restores_every_cpu \
	offline_cores_do_not_count bad_settings_change_nothing
