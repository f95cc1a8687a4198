/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Turns 31 random bits into the gap before an interrupt: three times @scale on
 * average, and at most 16 times. Short gaps reach the code that follows the
 * interrupt before. Long ones reach the end of a masked section, where any
 * earlier interrupt would have parked the decrementer.
 */
static inline unsigned int spread(unsigned int bits, unsigned int scale)
{
	return bits / 5 % (scale << bits % 5);
}
