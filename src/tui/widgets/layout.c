#include "tui/widgets/table.h"

#define LOWEST_PRIORITY 12

static int needed(const struct column_fit *fits, size_t count, int priority)
{
	int width = 0;

	for (size_t i = 0; i < count; i++)
		width += fits[i].priority == priority ? fits[i].least + 1 : 0;
	return width;
}

void layout_fit(struct column_fit *fits, size_t count, int width)
{
	int spare = width + 1, shown = 0, gap = 1, x = 0;
	bool grew = true, full = false;

	for (size_t i = 0; i < count; i++)
		fits[i].width = 0;
	for (int priority = 1; priority <= LOWEST_PRIORITY && !full; priority++) {
		full = needed(fits, count, priority) > spare;
		for (size_t turn = 0; turn < 2 * count; turn++) {
			size_t i = turn % count;

			/* Of the most important columns, as many are kept as fit. */
			if (fits[i].priority != priority || fits[i].yields != (turn >= count) ||
			    (full && (priority > 1 || fits[i].least >= spare)))
				continue;
			fits[i].width = fits[i].least;
			spare -= fits[i].least + 1;
			shown++;
		}
	}
	if (spare >= 2 * shown) {
		gap = 2;
		spare -= shown - 1;
	}
	while (grew) {
		int growing = 0;

		for (size_t i = 0; i < count; i++)
			growing += fits[i].width && fits[i].width < fits[i].most;
		/* All grow by a step or none does, so that twins stay equal. */
		grew = growing && growing <= spare;
		for (size_t i = 0; grew && i < count; i++)
			fits[i].width += fits[i].width && fits[i].width < fits[i].most;
		spare -= growing;
	}
	for (size_t i = 0; i < count; i++) {
		fits[i].x = x;
		x += fits[i].width ? fits[i].width + gap : 0;
	}
}
