#include "model/mean_rate.h"

double port_limit_gbps(const struct entity_sample *port)
{
	return port_may_understate_speed(port) ? UNKNOWN : port_capacity_gbps(port);
}

double bytes_over_limit(double bytes, int64_t duration_ns, double limit_gbps)
{
	return fmax(bytes - limit_gbps * 1e9 / 8 * seconds(duration_ns), 0);
}

double mean_gbps(double bytes, double doubtful_bytes, int64_t duration_ns, double limit_gbps)
{
	doubtful_bytes = fmax(doubtful_bytes, bytes_over_limit(bytes, duration_ns, limit_gbps));
	if (duration_ns <= 0 || !(doubtful_bytes <= MOST_DOUBTFUL_SHARE * bytes))
		return UNKNOWN;
	return fmin(gbps(bytes / seconds(duration_ns)), limit_gbps);
}
