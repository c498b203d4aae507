#include "model/figures.h"

struct link_sums {
	double rise[2];
	bool is_listed;
};

static struct gpu_link unknown_link(unsigned int number)
{
	struct gpu_link link = { number, .per_s = { UNKNOWN, UNKNOWN } };

	array_each (figure, link.of)
		*figure = UNKNOWN;
	return link;
}

static void take_link_counter(const struct entity_state *state, size_t index, double level,
			      struct gpu_link *link, struct link_sums *sums)
{
	const struct counter *counter = &state->now.entity->counters.items[index];
	int direction = counter->def->figure - LINK_TX_BYTES;

	if (!sums->is_listed) {
		*link = unknown_link(counter->link);
		*sums = (struct link_sums){ { UNKNOWN, UNKNOWN }, true };
	}
	link->of[counter->def->figure] = level;
	if ((direction != 0 && direction != 1) || isnan(level))
		return;
	link->per_s[direction] = state->values[index].per_s;
	if (!state->counters[index].lost)
		sums->rise[direction] = (double)state->values[index].rise;
}

/* A sum is unknown without one of its terms, unless that link is known to carry nothing. */
static double sum_with(double sum, double term, const struct gpu_link *link, bool *is_whole)
{
	*is_whole &= !isnan(term) || link->of[LINK_STATE] == LINK_DOWN ||
		     link->of[LINK_STATE] == LINK_ASLEEP;
	return add_known(sum, term);
}

static void sum_links(struct gpu_figures *figures, const struct gpu_link *links,
		      const struct link_sums *sums, int direction)
{
	double per_s = UNKNOWN, rise = UNKNOWN;
	bool has_rates = true, has_rises = true;

	for (size_t i = 0; i < GPU_MOST_LINKS; i++) {
		if (!sums[i].is_listed)
			continue;
		per_s = sum_with(per_s, links[i].per_s[direction], &links[i], &has_rates);
		rise = sum_with(rise, sums[i].rise[direction], &links[i], &has_rises);
	}
	figures->link_per_s[direction] = has_rates ? per_s : UNKNOWN;
	figures->link_rise[direction] = has_rises ? rise : UNKNOWN;
}

int gpu_figures_add(struct sample *sample, const struct entity_state *state)
{
	struct link_sums sums[GPU_MOST_LINKS] = { { .is_listed = false } };
	struct gpu_figures figures = { .idle_s = UNKNOWN, .while_busy = { UNKNOWN, UNKNOWN } };
	const struct entity *entity = state->now.entity;
	struct gpu_link links[GPU_MOST_LINKS];

	array_each (figure, figures.of)
		*figure = UNKNOWN;
	for (size_t i = 0; i < entity->counters.count; i++) {
		const struct counter *counter = &entity->counters.items[i];
		double level = state->values[i].known && !state->now.stale
				       ? (double)state->values[i].value
				       : UNKNOWN;

		/* A later release's recording may have others. */
		if (counter->origin != ORIGIN_GPU || !counter->def->names)
			continue;
		if (!counter->def->of_link)
			figures.of[counter->def->figure] = level;
		else if (counter->link < GPU_MOST_LINKS)
			take_link_counter(state, i, level, &links[counter->link],
					  &sums[counter->link]);
	}
	for (int direction = 0; direction < 2; direction++)
		sum_links(&figures, links, sums, direction);
	gpu_list_throttles(figures.throttled, sizeof(figures.throttled), figures.of[GPU_SLOWDOWNS]);
	gpu_list_throttles(figures.throttled, sizeof(figures.throttled), figures.of[GPU_LIMITS]);
	for (size_t i = 0; i < GPU_MOST_LINKS; i++) {
		if (sums[i].is_listed && vec_push(&sample->gpu_links, links[i]))
			return -ENOMEM;
		figures.links.count += sums[i].is_listed;
	}
	return vec_push(&sample->gpu_figures, figures);
}
