#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The files and parameters that users' scripts depend on.
#
# lab: quick kernels=stock,tuned
# lab: full kernels=floor,paca skips=floor:environment_follows_the_preemption_mode
# lab: full kernels=tuned flavor=debug

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

PRIMITIVES="empty preempt preempt_nested rcu rcu_nested bh irq spinlock migrate \
this_cpu_inc need_resched cond_resched rust_preempt rust_rcu"
DEFAULT=$(for name in $PRIMITIVES; do echo "$name" "${name}_work"; done | xargs)

files_come_and_go() {
	load
	for file in results results.json latency benchmarks environment; do
		same "mode of $file" "$(stat -c %a "$DIR/$file")" 400
	done
	for file in cpu iterations samples work wakeups clock; do
		same "mode of $file" "$(stat -c %a "$DIR/$file")" 600
	done
	same "mode of run" "$(stat -c %a "$DIR/run")" 200
	rmmod preempt_bench
	[ ! -e "$DIR" ]
}

# The copy takes the name of a directory that every powerpc kernel has.
a_taken_directory_is_left_alone() {
	cp "$MODULE" "$TMP/copy.ko"
	strings -t d "$MODULE" | awk '/preempt_bench$/ { at = $1; sub(/^ *[0-9]+ /, "")
		print at + length - length("preempt_bench") }' | while read -r at; do
		printf 'powerpc\0' | dd of="$TMP/copy.ko" bs=1 seek="$at" conv=notrunc 2>/dev/null
	done
	before=$(ls "${DIR%/*}/powerpc")
	if insmod "$TMP/copy.ko" 2>/dev/null; then
		fail "it loaded"
	fi
	log_since_mark | grep -q 'cannot create .* in debugfs'
	same "its files" "$(ls "${DIR%/*}/powerpc")" "$before"
}

# shows BENCHMARK COLUMN KEY: that column of the table has that field of the JSON.
shows() {
	value=$(field "$1" "$3")
	# A figure gives up its decimals to fit in eight columns.
	[ ${#value} -le 8 ] || value=${value%.*}
	same "$1's $3 in the table" \
		"$(awk -v name="$1" -v n="$2" '$1 == name { print $n }' "$DIR/results")" "$value"
}

first_read_runs_the_default_suite_once() {
	load
	same "benchmarks" "$(result_names)" "$DEFAULT"
	leading=value
	[ "$(environment clock)" != timebase ] || leading=ns
	for name in $DEFAULT; do
		shows "$name" 2 "$leading"
	done
	cp "$DIR/results.json" "$TMP/first"
	cmp "$DIR/results.json" "$TMP/first"
}

run_takes_names() {
	load
	put run "rcu preempt"
	same "two names" "$(result_names)" "preempt rcu"
	put run "irq,irq"
	same "a name twice" "$(result_names)" "irq"
	put run default
	same "default" "$(result_names)" "$DEFAULT"
	put run events
	same "events" "$(result_names)" "$(awk '/^event_/ { print $1 }' "$DIR/benchmarks" | xargs)"
}

all_runs_or_skips_every_benchmark() {
	load wakeups=3
	put run all
	listed=$(awk 'NF > 1 { print $1 }' "$DIR/benchmarks" | sort)
	seen=$({ result_names; sed -n 's/^Skipped \(.*\):.*/\1/p' "$DIR/results"; } | xargs -n 1 | sort)
	same "benchmarks" "$seen" "$listed"
	fits_72_columns results latency benchmarks environment
}

settings_read_back() {
	load cpu=0 iterations=1234 samples=4 work=5 wakeups=6 clock=timebase
	same "parameters" "$(cd "$DIR" && cat cpu iterations samples work wakeups clock | xargs)" \
		"0 1234 4 5 6 timebase"
	for setting in iterations samples work wakeups; do
		put "$setting" 7
		same "$setting" "$(cat "$DIR/$setting") $(environment "$setting")" "7 7"
	done
}

statistics_match_the_samples() {
	load samples=9 run=spinlock
	field spinlock samples | sort -n >"$TMP/sorted"
	same "samples" "$(wc -l <"$TMP/sorted")" 9
	same "min" "$(field spinlock min)" "$(sed -n 1p "$TMP/sorted")"
	same "median" "$(field spinlock value)" "$(sed -n 5p "$TMP/sorted")"
	same "max" "$(field spinlock max)" "$(sed -n 9p "$TMP/sorted")"
	same "mad" "$(field spinlock mad)" "$(awk -v m="$(field spinlock value)" \
		'{ printf "%.3f\n", ($1 > m ? $1 - m : m - $1) }' "$TMP/sorted" | sort -n | sed -n 5p)"
}

the_timebase_gives_nanoseconds_first_and_never_cycles() {
	load clock=timebase run=spinlock
	same "unit" "$(field spinlock unit)" "timebase ticks"
	grep -q "^Cost in ns " "$DIR/results"
	same "the last columns" "$(awk '$1 == "benchmark" { print $6, $7 }' "$DIR/results")" "ticks noisy"
	shows spinlock 2 ns
	shows spinlock 6 value
	awk '$1 == "spinlock" { exit !($4 <= $2 && $2 <= $5) }' "$DIR/results"
	! grep -E "in cycles|\"cycles\"" "$DIR/results" "$DIR/results.json" || fail "cycles"
}

pmu_gives_cycles_and_instructions() {
	need_pmu
	load clock=pmu run=spinlock
	same "unit" "$(field spinlock unit)" cycles
	holds "instructions" "$(field spinlock instructions) > 5"
	holds "two different counters" "$(field spinlock value) != $(field spinlock instructions)"
	fits_72_columns results
}

interrupted_samples_are_flagged() {
	load clock=timebase samples=5 work=100 run=empty
	# Longer and longer samples, until a tick has to fall in one.
	for iterations in 10000 100000 1000000; do
		put iterations "$iterations"
		put run empty
		[ "$(field empty disturbed)" = 0 ] || break
	done
	holds "interrupts" "$(field empty interrupts | sort -n | tail -n 1) > 0"
	for key in sample_disturbed interrupts switches; do
		field empty "$key" >"$TMP/$key"
	done
	(field empty steal_ticks) >"$TMP/steal" 2>/dev/null || :
	paste "$TMP/sample_disturbed" "$TMP/interrupts" "$TMP/switches" "$TMP/steal" |
		awk '($1 == "true") != ($2 + $3 + $4 > 0) { print "misflagged: " $0; exit 1 }'
	same "count" "$(field empty disturbed)" "$(grep -c true "$TMP/sample_disturbed")"
	holds "PURR" "$(field empty purr_ticks | sort -n | head -n 1) > 0"
}

check_noisy_flags() {
	for key in samples sample_disturbed sample_noisy; do
		field empty "$key" >"$TMP/$key"
	done
	paste "$TMP/samples" "$TMP/sample_disturbed" "$TMP/sample_noisy" >"$TMP/all"
	awk -v median="$(field empty value)" -v mad="$(field empty mad)" '
		function abs(x) { return x < 0 ? -x : x }
		{ away = abs($1 - median); far = away > 5 * mad && away > abs(median) / 10 && away > 0.1 }
		($3 == "true") != (far || $2 == "true") { print "misflagged: " $0; exit 1 }' "$TMP/all"
	noisy=$(grep -c 'true$' "$TMP/all") || :
	same "count" "$(field empty noisy)" "$noisy"
	shows empty 7 noisy
}

# With one iteration, a sample is mostly the clock's own jitter, which no interrupt explains.
# That comes from the host, so a run may have no outlier, and is then repeated.
outliers_are_noisy() {
	load clock=timebase iterations=1 samples=1000
	for _ in $(seq 30); do
		put run empty
		check_noisy_flags
		! grep -q 'false.true' "$TMP/all" || return 0
	done
	skip "every undisturbed sample was near the median"
}

the_legend_explains_every_row_and_column() {
	load clock=timebase wakeups=3 run=default,wake_fifo_local
	for term in $PRIMITIVES '*_work' wake_fifo_local mad ticks noisy p99; do
		sed '1,/^Legend/d' "$DIR/results" | grep -qF " $term: " || fail "no legend for $term"
	done
	put run rcu_work
	same "the rows explained" "$(sed -n '/^  noisy: /,$s/:.*//p' "$DIR/results" | xargs)" \
		"noisy rcu *_work"
}

# $LAB_KERNEL is set only in the lab's guests.
the_table_names_the_fast_paths() {
	case ${LAB_KERNEL:-} in
	stock | floor) paths=none ;;
	paca) paths="paca-count folded-resched" ;;
	tuned) paths="paca-count folded-resched thunks inline-unmask inline-rcu" ;;
	*) skip "this kernel's patches are not known" ;;
	esac
	load run=empty
	same "environment" "$(environment fast_paths)" "$paths"
	grep -qx "Fast paths: $paths" "$DIR/results"
}

the_table_names_the_compilers() {
	load run=empty
	compiler=$(environment compiler) module=$(environment module_compilers)
	grep -q "${compiler% *}.* ${compiler#* }[^0-9]" /proc/version || fail "it is not $compiler"
	strings "$MODULE" | grep -q "rustc version ${module##* } " || fail "it is not $module"
	grep -qx "Compiler: $compiler; module: $module" "$DIR/results"
}

environment_describes_this_machine() {
	load run=empty
	same "kernel" "$(environment kernel) $(field empty kernel)" "$(uname -r) $(uname -r)"
	same "CPUs" "$(environment online_cpus)" "$(grep -c ^processor /proc/cpuinfo)"
	same "timebase" "$(environment timebase_hz)" "$(awk '/^timebase/ { print $3 }' /proc/cpuinfo)"
	emulated=false
	if grep -q qemu /proc/device-tree/model && [ ! -d /proc/device-tree/hypervisor ]; then
		emulated=true
		grep -q ^Emulated "$DIR/results"
	fi
	same "emulated" "$(environment emulated)" "$emulated"
	grep -q "\"emulated\": $emulated," "$DIR/results.json"
}

the_table_names_its_kernel_and_machine() {
	load run=empty
	id=$(environment build_id)
	# The note's name, "GNU", comes just before its 20 bytes.
	same "build ID" "$id" "$(od -An -v -tx1 /sys/kernel/notes | tr -d ' \n' |
		sed -n 's/.*03000000474e5500\(.\{40\}\).*/\1/p')"
	for text in "Linux $(uname -r)" "$(printf 'Build: %.12s %.52s' "$id" "$(uname -v)")" \
		"Preemption: $(environment preempt);" "$(environment processor), SMT $(environment smt);" \
		"CPUs: $(environment online_cpus) online"; do
		grep -qF "$text" "$DIR/results" || fail "the table lacks '$text'"
	done
}

environment_follows_the_preemption_mode() {
	switch=/sys/kernel/debug/sched/preempt
	[ -f "$switch" ] || skip "the mode is fixed"
	load
	original=$(sed 's/.*(\(.*\)).*/\1/' "$switch")
	trap 'echo "$original" >$switch' EXIT
	modes=$(tr -d '()' <"$switch")
	for mode in $modes; do
		echo "$mode" >"$switch"
		same "mode" "$(environment preempt)" "$mode"
		put run empty
		grep -q "\"preempt\": \"$mode\"" "$DIR/results.json"
	done
}

parameters_and_reads_are_enough() {
	load run=rcu,wake_fifo_local samples=2 wakeups=4
	same "benchmarks" "$(result_names)" "rcu wake_fifo_local"
	same "samples" "$(field rcu samples | wc -l) $(field wake_fifo_local samples | wc -l)" "2 4"
}

run_tests files_come_and_go first_read_runs_the_default_suite_once run_takes_names \
	all_runs_or_skips_every_benchmark settings_read_back statistics_match_the_samples \
	the_timebase_gives_nanoseconds_first_and_never_cycles pmu_gives_cycles_and_instructions \
	outliers_are_noisy the_legend_explains_every_row_and_column \
	the_table_names_the_fast_paths the_table_names_the_compilers \
	interrupted_samples_are_flagged environment_describes_this_machine \
	the_table_names_its_kernel_and_machine environment_follows_the_preemption_mode \
	parameters_and_reads_are_enough a_taken_directory_is_left_alone
