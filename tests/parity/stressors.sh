#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Runs the stressors named, or all of them, and prints how each ended: its exit
# status, and whether it got any work done, since one that is skipped exits with
# 0 too. What they say goes to standard error.
#
# Run this only in a guest, which has no network but its loopback: some of them
# use up memory, or take CPUs offline.

# shellcheck disable=SC2046 # A list of words
[ $# -gt 0 ] || set -- $(stress-ng --stressors)

for name; do
	: >/run/metrics
	# Two of cyclic race for the deadline class's bandwidth, and often both lose.
	[ "$name" = cyclic ] && instances=1 || instances=2
	timeout -s KILL 120 stress-ng "--$name" "$instances" "--$name-ops" 200 --timeout 2 \
		--verify --pathological --metrics-brief --yaml /run/metrics --temp-path /tmp >&2
	status=$?
	grep -q 'bogo-ops: [1-9]' /run/metrics && work=worked || work=idle
	echo "$name $status/$work"
done
