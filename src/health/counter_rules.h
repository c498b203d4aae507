/* The rules that judge a counter's rise. */
#pragma once

#include "health/port_health.h"

struct rise {
	double errors, flushed; /* the counter's, and that of the one to subtract */
	double packets;		/* of the busier direction, or UNKNOWN */
	double span_s;
	bool is_total; /* it is all since an earlier recording, and no recent window */
};

void counter_rules_judge_rise(struct rule_context *context, struct port_health *port,
			      uint32_t index, struct rise rise);

/* After a frame that has read this counter. */
void counter_rules_judge(struct rule_context *context, struct port_health *port, uint32_t index);

/* About once a second, after the link's own rules: what several counters tell together. */
void counter_rules_review(struct rule_context *context, struct port_health *port);
