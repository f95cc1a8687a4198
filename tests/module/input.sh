#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Bad input gets an errno and one log line, and the earlier results stay.
#
# lab: quick kernels=tuned

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

INVALID="Invalid argument"
RANGE="out of range"

unknown_benchmarks() {
	load run=rcu
	refuses run nonesuch "$INVALID" 'unknown benchmark "nonesuch"'
	refuses run "preempt nonesuch" "$INVALID" '"nonesuch"'
	refuses run "" "$INVALID" "no benchmark"
}

benchmarks_that_cannot_run() {
	load run=rcu
	case $(environment preempt) in
	full | lazy) refuses run cond_resched_pending "not supported" "needs voluntary" ;;
	*) refuses run preempt_resched "not supported" "needs full or lazy" ;;
	esac
	if [ "$(environment online_cpus)" = 1 ]; then
		refuses run wake_fifo_remote "not supported" "second online CPU"
	fi
}

bad_numbers() {
	load run=rcu
	for text in "" ten -1 1.5 "1 2"; do
		refuses iterations "$text" "$INVALID" "is not a whole number"
	done
	refuses iterations 99999999999999999999 "$RANGE" "iterations: \"9999"
	refuses iterations 0 "$RANGE" "iterations: 0 is out of range (1 to 100000000)"
	refuses iterations 100000001 "$RANGE" "iterations: 100000001"
	refuses samples 0 "$RANGE" "samples: 0"
	refuses samples 1001 "$RANGE" "samples: 1001"
	refuses work 1001 "$RANGE" "work: 1001"
	refuses wakeups 0 "$RANGE" "wakeups: 0"
	refuses wakeups 100001 "$RANGE" "wakeups: 100001"
}

bad_cpus() {
	load run=rcu
	refuses cpu 99999 "$RANGE" "cpu: 99999"
	refuses cpu 0-99999 "$RANGE" "cpu: 99999"
	refuses cpu "" "$INVALID" "no CPU"
	for text in -1 0- core: first; do
		refuses cpu "$text" "$INVALID" "is not a whole number"
	done
}

bad_clocks() {
	load run=rcu
	refuses clock sundial "$INVALID" '"sundial" is not auto, pmu, timebase or icount'
	# The lab runs this file without -icount.
	refuses clock icount "not supported" "-icount shift=0"
}

odd_text_stays_one_line() {
	load run=rcu
	refuses samples '1\n2%s\033[2J\0377' "$INVALID" '"1\n2%s\x1b[2J\xff"'
	refuses run "$(printf %04000d 0)" "$INVALID" '0000..."'
	refuses run "$(printf %05000d 0)" "too long" "limit of 4096"
}

text_from_other_systems_is_accepted() {
	load
	put samples '\0357\0273\0277 5 \r'
	same "samples" "$(cat "$DIR/samples")" 5
	put run 'rcu\r\n\r\n\tirq, \r'
	same "benchmarks" "$(result_names)" "rcu irq"
}

smallest_settings_run() {
	load iterations=1 samples=1 wakeups=1 run=default,wake_fifo_local
	same "samples" "$(field rcu samples | wc -l)" 1
	fits_72_columns results latency
}

bad_parameters_fail_the_load() {
	for parameter in iterations=0 samples=1001 work=1001 wakeups=0 samples=ten \
		cpu=99999 clock=sundial run=nonesuch; do
		mark_log
		! insmod "$MODULE" "$parameter" 2>/dev/null || fail "$parameter was accepted"
		log_since_mark | grep "preempt_bench: .*${parameter%=*}" | grep -q "${parameter#*=}" ||
			fail "the log does not name $parameter"
		[ ! -e "$DIR" ]
	done
}

run_tests unknown_benchmarks benchmarks_that_cannot_run bad_numbers bad_cpus bad_clocks \
	odd_text_stays_one_line text_from_other_systems_is_accepted smallest_settings_run \
	bad_parameters_fail_the_load
