/* Which of a window's samples make frames, and where a host is unknown for lack of any. */
#pragma once

#include "prometheus/window.h"

/* One missed scrape is bridged. After this many intervals without any, a host is unknown. */
#define PROM_SILENT_INTERVALS 2.5

/* The series of another replica or job take over after this many. */
#define PROM_TAKE_OVER_INTERVALS 1.5

enum prom_absence {
	ABSENCE_NONE,
	ABSENCE_SILENT,
	ABSENCE_DOWN,	    /* up is 0 */
	ABSENCE_INCOMPLETE, /* the exporter answers, but cannot read the ports */
	ABSENCE_FROZEN,	    /* it gives the same old values */
};

/* One frame to come. */
struct prom_scrape {
	int64_t time_ns;
	int64_t read_ns; /* when the ports were read */
	uint64_t stream;
	uint32_t host;
	enum prom_absence absence;
	bool restarts;	      /* its counters cannot be compared with earlier ones */
	bool is_before_first; /* a silence, of a host that the server has had nothing of so far */
	bool is_whole;	      /* the exporter vouches that it lists all the ports */
};

typedef VEC(struct prom_scrape) prom_scrapes;

/* What is remembered of a host from window to window. Zero it to start. */
struct prom_pace {
	int64_t last_ns, read_ns; /* of the last scrape that was used; or 0 */
	int64_t interval_ns;
	uint64_t stream;
	enum prom_absence sign;	   /* what has been seen since then */
	int64_t began_ns;	   /* of its first window, until it has had a scrape */
	bool is_silent;		   /* for too long */
	enum prom_absence told;	   /* of that silence */
	bool saw_rival, has_rival; /* other series hold the same ports at the same time */
};

/*
 * Append the host's scrapes and absences, up to the end of the window's period. After stored_ns,
 * more samples may yet reach the server.
 */
void prom_find_scrapes(struct prom_window *window, uint32_t host, struct period period,
		       int64_t asked_from_ns, int64_t stored_ns, struct prom_pace *pace,
		       prom_scrapes *scrapes);
