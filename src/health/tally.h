/* How often each value occurs in each of many groups. It takes time in proportion to the values. */
#pragma once

#include "data/fact.h"

#define TALLY_TEXT_SIZE 40

struct tally_value {
	uint64_t group, key;
	double number;
	char text[TALLY_TEXT_SIZE]; /* shortened to fit, for a message; or empty */
	unsigned int count;
};

struct tally_group {
	uint64_t key;
	unsigned int count;
	const struct tally_value *commonest, *runner_up; /* the second is NULL if all are alike */

	/* Of numbers: the highest, the upper median, and the highest outside the top quarter. */
	const struct tally_value *highest, *median, *upper_quartile;
};

/* Zero it to start. */
struct tally {
	VEC(struct tally_value) values;
	VEC(uint32_t) slots; /* a hash table: 1 + an index in the values; or 0 */
	VEC(struct tally_group) groups;
};

/* The same for equal values. */
uint64_t tally_key(struct fact_value value);
uint64_t tally_mix(uint64_t hash, uint64_t more);

/* Clear it, add the values, and sum it up. These return 0 or -ENOMEM. */
void tally_clear(struct tally *tally);
int tally_add(struct tally *tally, uint64_t group, struct fact_value value);
int tally_sum_up(struct tally *tally);
void tally_free(struct tally *tally);

/* Or NULL. */
const struct tally_group *tally_find(const struct tally *tally, uint64_t group);
