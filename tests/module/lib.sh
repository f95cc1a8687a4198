# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# What the module's tests share. They run as root, in a guest or on an LPAR.
# $MODULE names preempt_bench.ko, which must not be loaded.

export LC_ALL=C
MODULE=${MODULE:-/preempt_bench.ko}
DIR=/sys/kernel/debug/preempt_bench
SKIPPED=77

TMP=$(mktemp -d) || exit 1
trap 'rm -rf "$TMP"' EXIT

# run_tests FUNCTION...: runs each in a subshell, prints KTAP and exits.
run_tests() {
	echo "KTAP version 1"
	echo "1..$#"
	number=0 result=0
	for test in "$@"; do
		number=$((number + 1))
		mark_log
		(set -e; "$test") >"$TMP/output" 2>&1
		status=$?
		clean_up >>"$TMP/output" 2>&1 || status=1
		if [ $status = $SKIPPED ]; then
			echo "ok $number $test # SKIP $(tail -n 1 "$TMP/output")"
			continue
		fi
		sed 's/^/# /' "$TMP/output"
		if [ $status = 0 ]; then
			echo "ok $number $test"
		else
			echo "not ok $number $test"
			result=1
		fi
	done
	exit $result
}

# Leaves nothing behind for the next test, and fails if the kernel complained.
clean_up() {
	if [ -f "$TMP/runner" ]; then
		kill "$(cat "$TMP/runner")"
		rm "$TMP/runner"
		eventually is_idle
	fi
	if [ -d /sys/module/preempt_bench ]; then
		eventually rmmod preempt_bench || return 1
	fi
	! log_since_mark | grep -E 'WARNING:|BUG:|Oops|soft lockup|detected stall'
}

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit $SKIPPED
}

# same WHAT ACTUAL EXPECTED
same() {
	[ "$2" = "$3" ] || fail "$1: got '$2', expected '$3'"
}

# holds WHAT CONDITION: the condition is awk's, so it may have decimals.
holds() {
	awk "BEGIN { exit !($2) }" || fail "$1: $2 is false"
}

# eventually COMMAND...: retries for up to two minutes.
eventually() {
	tries=1200
	until "$@"; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || { echo "gave up waiting for: $*"; return 1; }
		sleep 0.1
	done
}

# The log is never cleared, since it may be a real machine's.
mark_log() {
	echo "<7>module test mark" >/dev/kmsg
}

log_since_mark() {
	dmesg | awk '/module test mark/ { n = 0; next } { line[n++] = $0 }
		END { for (i = 0; i < n; i++) print line[i] }'
}

# logged_once TEXT: since the mark, the module logged one line, and it has TEXT.
logged_once() {
	log_since_mark | grep 'preempt_bench: ' >"$TMP/log" || fail "nothing was logged"
	same "lines logged" "$(wc -l <"$TMP/log")" 1
	grep -qF -- "$1" "$TMP/log" || fail "'$1' is not in: $(cat "$TMP/log")"
}

# load [PARAMETER]...: short runs, unless a parameter says otherwise.
load() {
	case " $* " in *" samples="*) ;; *) set -- "$@" samples=3 ;; esac
	case " $* " in *" iterations="*) ;; *) set -- "$@" iterations=1000 ;; esac
	insmod "$MODULE" "$@"
}

load_with_icount() {
	load "$@"
	put clock icount 2>/dev/null || skip "needs QEMU's -icount shift=0"
}

need_cpus() {
	[ "$(nproc)" -ge "$1" ] || skip "needs $1 CPUs"
}

# Where the kernel has found a PMU, the module must be able to count with it.
need_pmu() {
	[ -d /sys/bus/event_source/devices/cpu ] || skip "needs a PMU"
}

# put FILE TEXT: one write(), in which printf's escapes are understood.
put() {
	printf '%b\n' "$2" >"$TMP/input"
	dd if="$TMP/input" of="$DIR/$1" bs=64k 2>"$TMP/error" || {
		head -n 1 "$TMP/error" >&2
		return 1
	}
}

# refuses FILE TEXT ERRNO CAUSE: the write fails with that message, logs one line
# that has CAUSE, and changes neither the settings nor the results.
refuses() {
	cat "$DIR/results.json" "$DIR/environment" >"$TMP/before"
	mark_log
	! put "$1" "$2" 2>/dev/null || fail "$1 accepted '$2'"
	grep -qi "$3" "$TMP/error" || fail "$1 '$2': expected $3: $(cat "$TMP/error")"
	logged_once "$4"
	cat "$DIR/results.json" "$DIR/environment" | cmp - "$TMP/before"
}

environment() {
	sed -n "s/^$1: //p" "$DIR/environment"
}

# The names in results.json, on one line.
result_names() {
	sed -n 's/^  {"kernel": "[^"]*", "name": "\([^"]*\)".*/\1/p' "$DIR/results.json" | xargs
}

# field BENCHMARK KEY: a number, a string, or the items of an array, one per line.
field() {
	awk -v row="\"name\": \"$1\", \"value\"" -v key="\"$2\": " '
		index($0, row) && (at = index($0, key)) {
			rest = substr($0, at + length(key))
			if (rest ~ /^\[/)
				rest = substr(rest, 2, index(rest, "]") - 2)
			else
				rest = substr(rest, 1, match(rest, /[,}]/) - 1)
			gsub(/"/, "", rest)
			gsub(/,/, "\n", rest)
			print rest
			found = 1
		}
		END { exit !found }' "$DIR/results.json" || fail "$1 has no $2"
}

# fits_72_columns FILE...
fits_72_columns() {
	for file in "$@"; do
		awk 'length > 72 { print "too wide: " $0; wide = 1 }
			END { exit wide || !NR }' "$DIR/$file"
	done
}

is_running() {
	grep -qs '^pbench/' /proc/[0-9]*/comm
}

is_idle() {
	! is_running
}

write_run() {
	echo "$1" >"$DIR/run"
}

# start_runner COMMAND...: begins it in the background, and returns once its run is going.
start_runner() {
	"$@" 2>"$TMP/runner.error" &
	echo $! >"$TMP/runner"
	eventually is_running
}

# start_run NAMES
start_run() {
	start_runner write_run "$1"
}

# Waits for the run that start_runner began, which must fail.
run_fails() {
	runner=$(cat "$TMP/runner")
	rm "$TMP/runner"
	! wait "$runner" 2>/dev/null || fail "the run succeeded"
	is_idle || fail "threads outlived the run"
}

stop_run() {
	kill "$(cat "$TMP/runner")" || fail "the run ended by itself: $(cat "$TMP/runner.error")"
	run_fails
}

# The largest settings. A cost then takes hours, but wake-ups can be over within a minute.
make_runs_long() {
	put iterations 100000000
	put samples 1000
	put wakeups 100000
}
