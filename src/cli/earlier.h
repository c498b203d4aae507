/* Recordings that a run is compared with. They are read to their end before it begins. */
#pragma once

#include "cli/options.h"
#include "cluster/cluster.h"
#include "reports/diagnosis.h"

/* The end of --since's, with its counters; and the diagnosis of --against's. 0 or -errno. */
int earlier_read_since(const struct options *options, struct cluster_state *since,
		       struct error *error);
int earlier_read_against(const struct options *options, struct diagnosis *against,
			 struct error *error);
