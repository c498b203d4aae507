/*
 * A small fabric whose replies are damaged. Each four bytes of the input name a reply, counted from
 * the last damaged one, a byte in it and its new value, and whether the reply is lost.
 */
#include "cluster/cluster.h"
#include "fabric/fabric.h"
#include "fabric/simulation.h"
#include "fuzz.h"

#define SWEEPS 6

static struct {
	const uint8_t *data;
	size_t size, replies;
	int64_t now_ns;
	int (*receive)(struct mad_transport *transport, uint8_t mad[MAD_SIZE], int timeout_ms);
} input;

static int64_t now_ns(struct clock *clock)
{
	return input.now_ns += 10 * NS_PER_MS;
}

static int receive_damaged(struct mad_transport *transport, uint8_t mad[MAD_SIZE], int timeout_ms)
{
	int err = input.receive(transport, mad, 0);

	for (input.replies++; !err && input.size >= 4 && input.data[0] <= input.replies;
	     input.data += 4, input.size -= 4) {
		mad[input.data[1]] = input.data[2];
		err = input.data[3] & 1 ? -ETIMEDOUT : 0;
		input.replies = 0;
	}
	return err;
}

static struct mad_transport *build(struct clock *clock)
{
	struct simulation *simulation = simulation_new(clock);
	struct simulated_node *switches[3];

	array_each (node, switches) {
		*node = simulation_add(simulation, NODE_SWITCH, 4, "MF0;leaf:QM9700/U1");
		simulation_link(*node, 1, simulation_add(simulation, NODE_ADAPTER, 1, "gpu mlx5_0"),
				1);
	}
	for (int i = 0; i < 3; i++)
		simulation_link(switches[i], 2, switches[(i + 1) % 3], 3);
	input.receive = simulation->transport.receive;
	simulation->transport.receive = receive_damaged;
	return &simulation->transport;
}

static void sweep(struct source *source, struct cluster *cluster)
{
	struct pass pass = { input.now_ns += 5 * NS_PER_S, 5 * NS_PER_S };
	struct frame frame = { 0 };
	const struct sample *sample;

	for (; pass.host <= source->more_hosts; pass.host++) {
		frame.time_ns = frame.wall_ns = frame.position_ns = pass.now_ns;
		require(!source->read(source, &pass, &frame, NULL) && *frame.host.name &&
			fuzz_is_clean(frame.host.name) &&
			!cluster_add(cluster, &frame, 0, &sample));
		frame_clear(&frame);
	}
	frame_free(&frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct clock clock = { now_ns };
	struct fabric_config config = { build(&clock), .clock = &clock };
	struct cluster *cluster = cluster_new(&(struct cluster_config){ .keeps_history = true });
	struct source *source = NULL;

	input.data = data;
	input.size = size;
	input.replies = input.now_ns = 0;
	fabric_open(&source, &config, NULL);
	for (int i = 0; source && i < SWEEPS; i++)
		sweep(source, cluster);
	source_close(source);
	cluster_free(cluster);
	return 0;
}
