#include "data/finding.h"

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "ok", "info", "warning", "fault" };

	return names[severity];
}

const struct counter *finding_counter(const struct finding *finding)
{
	if (!finding->entity || finding->counter == NO_COUNTER)
		return NULL;
	return &finding->entity->counters.items[finding->counter];
}

const char *finding_subject(const struct finding *finding)
{
	return finding->entity ? finding->entity->label : finding->job ? "job" : "node";
}
