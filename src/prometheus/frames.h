/* From a window of samples to frames, in the order of time. */
#pragma once

#include "data/filter.h"
#include "prometheus/scrapes.h"
#include "prometheus/shapes.h"

struct prom_framed_host {
	struct prom_pace pace;
	struct prom_followed_part {
		int64_t last_ns; /* of the last scrape that was used; or 0 */
		uint64_t stream;
		bool is_due; /* in the frame at hand, what it does not give has failed */
	} parts[PART_COUNT];
	VEC(struct prom_slot) slots;	/* its ports and GPUs, as they are shown */
	const struct prom_shape *shape; /* its own; or NULL */
	enum prom_exporter_id lead;	/* that the slots are of */
	uint32_t epoch;
	int64_t framed_ns; /* the time of its last frame */
};

/* Zero it, and set the first part. */
struct prom_framer {
	struct prom_window *window;
	struct filter filter; /* its own */
	struct period asked;  /* a sample belongs to it if it begins in it */
	bool is_past;

	VEC(struct prom_framed_host) hosts;
	prom_scrapes scrapes;
	size_t next; /* of those */
	size_t admitted;
	void *shapes;
};

/* Once the window has been filled for this period. stored_ns is as for prom_find_scrapes. */
void prom_framer_begin(struct prom_framer *framer, struct period period, int64_t stored_ns);

/* The earliest of the last scrapes of the hosts that more are expected of; or NEVER. */
int64_t prom_framer_awaited_ns(const struct prom_framer *framer);

/* Fill an emptied frame, whose problem is kept in *problem. Returns false at the window's end. */
bool prom_framer_next(struct prom_framer *framer, struct frame *frame, struct error *problem);

/* Forget the hosts' past, as the windows begin again at another time. */
void prom_framer_restart(struct prom_framer *framer);

/* As filter_check, for the ports that have been met. */
int prom_framer_check_filter(const struct prom_framer *framer, struct error *error);

void prom_framer_free(struct prom_framer *framer);
