#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# lab: all kernels=tuned cpus=2 programs=hackbench,stress-ng
# lab: full flavor=debug tests=function_tracer,kprobes,slow_paths_refuse_probes
# lab: extra flavor=distro tests=function_tracer
#
# Tracers use RCU and preemption themselves, so they meet the slow paths again
# from inside. The arguments name the tests to run.

# shellcheck source-path=SCRIPTDIR disable=SC2317 # run_tests calls the functions
. "$(dirname "$0")/lib.sh"

TRACING=/sys/kernel/tracing
[ -e "$TRACING/trace" ] || mount -t tracefs tracing $TRACING

# An expedited grace period sends the readers it interrupts down the slow path.
# CPU hotplug waits for several.
expedite() {
	echo 1 >/sys/kernel/rcu_expedited
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	echo 0 >/sys/kernel/rcu_expedited
}

function_tracer() {
	echo 64 >"$TRACING/buffer_size_kb"
	echo function >"$TRACING/current_tracer"
	under_stress expedite
	echo 0 >"$TRACING/tracing_on"
	written=$(sed -n 's|.*entries-written: *[0-9]*/\([0-9]*\).*|\1|p; 5q' "$TRACING/trace")
	echo nop >"$TRACING/current_tracer"
	echo 1 >"$TRACING/tracing_on"
	holds "functions traced" "${written:-0} > 10000"
}

# How many of the probes whose names match $1 have fired.
probes_hit() {
	awk -v name="$1" '$1 ~ name && $2 > 0 { n++ } END { print n + 0 }' "$TRACING/kprobe_profile"
}

# getppid() is little more than an RCU section, so probe its every instruction.
kprobes() {
	# In Linux 7.3 an optimised probe loses a change to r1, such as an epilogue's.
	# probes.sh and stress.sh place optimised ones where they work.
	echo 0 >/proc/sys/debug/kprobes-optimization
	size=$(grep -A 8 ' sys_getppid$' /proc/kallsyms | cut -c 9-16 | uniq | {
		read -r start && read -r end && echo $((0x$end - 0x$start))
	})
	for offset in $(seq 8 4 $((size - 4))); do
		# A few, such as traps, cannot be probed.
		echo "p:step$offset sys_getppid+$offset" >>"$TRACING/kprobe_events" || true
	done 2>/dev/null
	echo "r:return sys_kill" >>"$TRACING/kprobe_events"
	echo 1 >"$TRACING/events/kprobes/enable"
	# shellcheck disable=SC2016 # The inner shell expands these.
	under_stress sh -c 'sh -c "[ \$PPID = $$ ]"; exit'
	echo 0 >"$TRACING/events/kprobes/enable"
	steps=$(probes_hit step) returns=$(probes_hit return)
	: >"$TRACING/kprobe_events"
	holds "instructions probed" "$steps >= 10"
	same "return probes hit" "$returns" 1
}

slow_paths_refuse_probes() {
	for name in preempt_schedule_thunk preempt_schedule_notrace_thunk \
		irq_unmask_thunk rcu_read_unlock_thunk rcu_read_unlock_slowpath; do
		grep -q "[[:space:]]$name\$" /sys/kernel/debug/kprobes/blacklist ||
			fail "$name can be probed"
	done
}

run_tests "$@"
