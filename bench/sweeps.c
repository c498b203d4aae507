/*
 * sweeps ibsim: the seconds of a discovery and of a sweep without the rate limit, through
 * libibumad. sweeps modern: the datagrams of a sweep, the ports, and the peak memory in MB with
 * full graphs, on a simulated fabric of 2,048 hosts whose switches have 64-bit error counters.
 */
#include "cluster/cluster.h"
#include "fabric/fabric.h"
#include "fabric/simulation.h"

#include <stdio.h>
#include <sys/resource.h>

#define LEAVES 64
#define SPINES 32
#define HOSTS_A_LEAF 32
#define TIMED_SWEEPS 5

static int64_t simulated_ns = NS_PER_S;

static int64_t simulated_now_ns(struct clock *clock)
{
	return simulated_ns += NS_PER_US;
}

static struct mad_transport *build(struct clock *clock)
{
	struct simulation *simulation = simulation_new(clock);
	struct simulated_node **switches;
	char name[32];

	for (unsigned int i = 0; i < LEAVES + SPINES; i++) {
		snprintf(name, sizeof(name), "switch%u", i);
		simulation_add(simulation, NODE_SWITCH, 64, name);
	}
	for (unsigned int i = 0; i < LEAVES * HOSTS_A_LEAF; i++) {
		struct simulated_node *host;

		snprintf(name, sizeof(name), "gpu%04u mlx5_0", i);
		host = simulation_add(simulation, NODE_ADAPTER, 1, name);
		switches = simulation->nodes.items;
		simulation_link(switches[i / HOSTS_A_LEAF], 1 + i % HOSTS_A_LEAF, host, 1);
		simulation_link(switches[i / SPINES], 1 + HOSTS_A_LEAF + i % SPINES,
				switches[LEAVES + i % SPINES], 1 + i / SPINES);
	}
	return &simulation->transport;
}

/* Returns the ports that it has read. */
static size_t sweep(struct source *source, struct cluster *cluster, int64_t now_ns)
{
	struct pass pass = { now_ns };
	struct frame frame = { 0 };
	const struct sample *sample;
	size_t ports = 0;

	for (; pass.host <= source->more_hosts; pass.host++) {
		frame.time_ns = frame.wall_ns = frame.position_ns = now_ns;
		if (source->read(source, &pass, &frame, NULL) || frame.problem ||
		    cluster_add(cluster, &frame, 0, &sample))
			exit(1);
		ports += frame.ports.count;
		frame_clear(&frame);
	}
	frame_free(&frame);
	return ports;
}

static void count(struct source *source, struct cluster *cluster)
{
	struct cluster_state snapshot = { 0 };
	struct rusage usage;
	uint64_t sent = fabric_sent(source);
	size_t ports = 0;

	for (int level = 0; level < HISTORY_LEVELS; level++) {
		for (int i = 0; i < HISTORY_BUCKETS / 4; i++) {
			simulated_ns += MAX(history_bucket_ns[level], 4 * NS_PER_S);
			ports = sweep(source, cluster, simulated_ns);
		}
		/* Only the first level is filled at the pace of a real run. */
		if (!level)
			sent = (fabric_sent(source) - sent) / (HISTORY_BUCKETS / 4);
	}
	if (cluster_snapshot(cluster, &snapshot, 0, 0) || getrusage(RUSAGE_SELF, &usage))
		exit(1);
	printf("%llu %zu %.1f\n", (unsigned long long)sent, ports,
	       (double)usage.ru_maxrss * 1024 / 1e6);
	cluster_state_free(&snapshot);
}

int main(int argc, char **argv)
{
	bool is_modern = argc > 1 && !strcmp(argv[1], "modern");
	static const struct filter no_filter;
	struct clock simulated = { simulated_now_ns };
	struct fabric_config config = { is_modern ? build(&simulated) : NULL, &no_filter,
					.clock = is_modern ? &simulated : clock_system() };
	struct cluster *cluster = cluster_new(&(struct cluster_config){ .keeps_history = true });
	int64_t began_ns = clock_now_ns(), found_ns;
	struct source *source;
	struct error error;

	if (fabric_open(&source, &config, &error)) {
		fprintf(stderr, "%s\n", error.text);
		return 1;
	}
	found_ns = clock_now_ns();
	for (int i = 0; !is_modern && i < TIMED_SWEEPS; i++)
		sweep(source, cluster, clock_now_ns());
	if (is_modern)
		count(source, cluster);
	else
		printf("%.3f %.3f\n", seconds(found_ns - began_ns),
		       seconds(clock_now_ns() - found_ns) / TIMED_SWEEPS);
	source_close(source);
	cluster_free(cluster);
	return 0;
}
