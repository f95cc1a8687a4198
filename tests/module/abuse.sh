#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Signals, rmmod, and many users at once.
#
# lab: quick kernels=tuned cpus=2
# lab: full kernels=floor cpus=2
# lab: full kernels=tuned flavor=debug cpus=2

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

a_signal_stops_a_run() {
	load run=rcu
	cp "$DIR/results.json" "$TMP/before"
	make_runs_long
	for benchmark in preempt_nested wake_fair_local; do
		mark_log
		start_run "$benchmark"
		stop_run
		logged_once "stopped by a signal"
		cmp "$DIR/results.json" "$TMP/before"
	done
}

a_signal_stops_the_first_read() {
	load run=rcu
	make_runs_long
	cat "$DIR/results" &
	eventually is_running
	kill $!
	! wait $! 2>/dev/null || fail "the read finished"
	is_idle || fail "threads outlived the read"

	put iterations 1
	same "the next read" "$(result_names)" rcu
}

is_in_run() {
	readlink "/proc/$1/fd/1" | grep -q /run && grep -q '^State:.S' "/proc/$1/status"
}

a_run_blocks_only_other_runs() {
	load run=rcu
	cp "$DIR/results.json" "$TMP/before"
	make_runs_long
	start_run preempt

	cmp "$DIR/results.json" "$TMP/before"
	put samples 2
	same "samples" "$(environment samples)" 2

	echo rcu >"$DIR/run" &
	eventually is_in_run $!
	kill $!
	! wait $! 2>/dev/null || fail "the second run did not wait"
	is_running || fail "the first run was stopped too"
	stop_run
}

rmmod_during_a_read_is_refused() {
	load
	make_runs_long
	cat "$DIR/results" &
	eventually is_running
	! rmmod preempt_bench 2>/dev/null || fail "the module was unloaded"
	kill $!
	wait $! 2>/dev/null || :
	rmmod preempt_bench
}

rmmod_with_a_file_open_is_refused() {
	load
	for file in results environment samples; do
		exec 3<"$DIR/$file"
		! rmmod preempt_bench 2>/dev/null || fail "unloaded with $file open"
		grep -q . <&3
		exec 3<&-
	done
	rmmod preempt_bench
}

rmmod_races_with_open() {
	(while [ ! -e "$TMP/stop" ]; do
		{ read -r line <"$DIR/environment" && echo "$line"; } 2>/dev/null || :
	done) >"$TMP/lines" &
	trap 'touch "$TMP/stop"' EXIT
	for _ in $(seq 20); do
		load
		sleep 0.05
		until rmmod preempt_bench 2>/dev/null; do :; done
	done
	touch "$TMP/stop"
	wait $!
	same "reads" "$(sort -u "$TMP/lines")" "kernel: $(uname -r)"
}

a_slow_reader_sees_one_run() {
	load samples=200 iterations=1
	cp "$DIR/results.json" "$TMP/before"
	{
		dd bs=100 count=1 2>/dev/null
		put run rcu
		cat
	} <"$DIR/results.json" >"$TMP/slow"
	cmp "$TMP/slow" "$TMP/before"
}

# A whole report, whose rows have as many samples as it says.
is_consistent() {
	awk '/^  "samples": / { expected = $2 + 0 }
		match($0, /"samples": \[[^]]*/) {
			rows++
			if (split(substr($0, RSTART, RLENGTH), items, ",") != expected)
				bad = 1
		}
		END { exit bad || !rows || $0 !~ /^ "skipped"/ }' "$DIR/results.json"
}

repeat_30_times() {
	for round in $(seq 30); do
		"$@"
	done
}

write_samples() {
	echo "$round" >"$DIR/samples"
}

readers_and_writers_at_once() {
	load iterations=100
	workers=
	for job in is_consistent is_consistent write_samples "write_run rcu" "write_run irq,bh"; do
		# shellcheck disable=SC2086 # a job is a command and its argument
		repeat_30_times $job &
		workers="$workers $!"
	done
	for worker in $workers; do
		wait "$worker"
	done
}

run_tests a_signal_stops_a_run a_signal_stops_the_first_read a_run_blocks_only_other_runs \
	rmmod_during_a_read_is_refused rmmod_with_a_file_open_is_refused rmmod_races_with_open \
	a_slow_reader_sees_one_run readers_and_writers_at_once
