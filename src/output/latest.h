/* For the formats that write only at the end, about each host as it last was. */
#pragma once

#include "output/format.h"

/* By the hosts' indexes. One that has had no sample has no name. */
typedef VEC(struct sample) latest_samples;

/* A format's sample(). It makes the writer's state a latest_samples. */
void latest_keep(struct writer *writer, const struct sample *sample);
void latest_free(struct writer *writer);
