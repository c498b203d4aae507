#include "output/latest.h"

void latest_keep(struct writer *writer, const struct sample *sample)
{
	latest_samples *all = writer->state ? writer->state : calloc(1, sizeof(*all));
	struct sample *own = all ? vec_at(all, sample->host.index) : NULL;

	writer->state = all;
	/* A host that can no longer be read still has the hardware that it had. */
	if (own && sample->problem && *own->host.name && !own->problem)
		return;
	writer->out.failed |= !own || sample_copy(own, sample, WANT_COUNTERS);
}

void latest_free(struct writer *writer)
{
	latest_samples *all = writer->state;

	if (!all)
		return;
	vec_each (sample, all)
		sample_free(sample);
	vec_free(all);
	free(all);
	writer->state = NULL;
}
