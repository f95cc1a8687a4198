#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Several CPUs at once, and CPUs that go away.
#
# lab: quick kernels=tuned cpus=4 threads=2
# lab: full kernels=tuned flavor=debug cpus=4 threads=2

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

CPUS=/sys/devices/system/cpu
GONE="No such device"

# Takes CPU 1 offline until the test ends.
unplug() {
	[ -f "$CPUS/cpu1/online" ] || skip "needs CPU hotplug"
	trap 'echo 1 >$CPUS/cpu1/online' EXIT
	echo 0 >"$CPUS/cpu1/online"
}

lists_are_sorted_and_merged() {
	need_cpus 4
	load
	put cpu "3,0-1,1"
	same "list" "$(cat "$DIR/cpu")" "0-1,3"
	put cpu all
	same "all" "$(cat "$DIR/cpu")" "$(cat "$CPUS/online")"
	refuses cpu 3-1 "Invalid argument" '"3-1" runs backwards'
}

a_core_is_its_smt_siblings() {
	need_cpus 4
	load cpu=core:3
	same "siblings" "$(cat "$DIR/cpu")" "$(cat "$CPUS/cpu3/topology/thread_siblings_list")"
	same "SMT" "$(environment smt)" "$(field empty sample_cpu | uniq | wc -l)"
}

every_cpu_is_sampled() {
	need_cpus 4
	load cpu=0,2-3 samples=2 run=preempt
	same "samples" "$(field preempt sample_cpu | xargs)" "0 0 2 2 3 3"
	same "medians" "$(field preempt per_cpu | sed -n 's/{cpu: //p' | xargs)" "0 2 3"
	fits_72_columns results
}

threads_are_pinned_and_run_together() {
	need_cpus 4
	load cpu=1,3
	make_runs_long
	start_run preempt
	eventually pinned_to "1 3"
	stop_run
}

pinned_to() {
	[ "$(cat /proc/[0-9]*/status 2>/dev/null | awk '/^Name:/ { ours = $2 ~ /^pbench\// }
		ours && /^Cpus_allowed_list:/ { print $2 }' | sort -n | xargs)" = "$1" ]
}

an_offline_cpu_is_refused() {
	need_cpus 2
	load cpu=1 run=rcu
	cat "$DIR/results" >/dev/null
	unplug
	refuses run rcu "$GONE" "CPU 1 is offline"
	refuses cpu 0-1 "$GONE" "CPU 1 is offline"
}

# loses_cpu_1 BENCHMARK CPUS [CLOCK]
loses_cpu_1() {
	need_cpus 2
	load cpu="$2" run=rcu
	put clock "${3:-auto}"
	cp "$DIR/results.json" "$TMP/before"
	make_runs_long
	mark_log
	start_run "$1"
	unplug
	run_fails
	grep -q "$GONE" "$TMP/runner.error"
	logged_once "CPU 1 went offline"
	cmp "$DIR/results.json" "$TMP/before"
}

offline_during_a_run() {
	loses_cpu_1 rcu_nested 0-1
}

offline_with_counters_open() {
	need_pmu
	loses_cpu_1 preempt 1 pmu
}

offline_under_the_woken_task() {
	loses_cpu_1 wake_fair_remote 1
}

offline_under_the_waker() {
	loses_cpu_1 wake_fair_remote 0-1
}

run_tests lists_are_sorted_and_merged a_core_is_its_smt_siblings every_cpu_is_sampled \
	threads_are_pinned_and_run_together an_offline_cpu_is_refused offline_during_a_run \
	offline_with_counters_open offline_under_the_woken_task offline_under_the_waker
