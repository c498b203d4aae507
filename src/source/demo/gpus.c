#include "source/demo/gpus.h"
#include "source/demo/processes.h"

#include <stdio.h>

#define LINKS 18
#define LINK_SPEED_MBPS 212500

/* In a ring over eight GPUs a node, seven hops of eight stay inside. */
#define LINK_OVER_RAIL 7.0
#define PCIE_OVER_RAIL 1.08

const unsigned int demo_buses[DEMO_PORTS] = {
	0x19, 0x3b, 0x4c, 0x5d, 0x9b, 0xbb, 0xcb, 0xdb, 0x2a
};

/* Each rail shares a switch with its GPU, and that a host bridge with nothing else. */
static struct pci_function place(unsigned int port, bool is_gpu)
{
	struct pci_function function = { .numa_node = (int)port / 4 % 2, .iommu_group = -1 };
	unsigned int bus = demo_buses[port];

	snprintf(function.address, sizeof(function.address), "0000:%02x:00.0", bus - is_gpu);
	snprintf(function.driver, sizeof(function.driver), is_gpu ? "nvidia" : "mlx5_core");
	snprintf(function.driver_version, sizeof(function.driver_version),
		 is_gpu ? "570.86.15" : "kernel");
	snprintf(function.route, sizeof(function.route),
		 "pci0000:%02x/0000:%02x:01.0/0000:%02x:00.0/0000:%02x:0%d.0/%s", bus - 4, bus - 4,
		 bus - 3, bus - 2, !is_gpu, function.address);
	return function;
}

int demo_topology(struct topology *topology)
{
	topology->nvidia_module = NVIDIA_OPEN;
	topology->shows_bus = topology->shows_modules = true;
	for (unsigned int port = 0; port < DEMO_PORTS; port++) {
		struct placed_adapter *adapter = vec_at(&topology->adapters, port);
		char label[32];

		if (!adapter)
			return -ENOMEM;
		adapter->pci = place(port, false);
		snprintf(adapter->name, sizeof(adapter->name), "mlx5_%u", port);
		snprintf(label, sizeof(label), "mlx5_%u/1", port);
		if (strings_add(&adapter->ports, label) ||
		    (port < DEMO_RAILS &&
		     vec_push(&topology->gpus,
			      (struct placed_gpu){ place(port, true), VENDOR_NVIDIA,
						   .device_id = 0x2330 })))
			return -ENOMEM;
	}
	return 0;
}

void demo_gpu_read(struct gpu_values *values, unsigned int index, enum demo_gpu_state state,
		   const double rail_bytes[2], const double rail_per_s[2], int64_t now_ns)
{
	static const struct {
		double busy, mhz, watts, celsius;
		unsigned int throttles;
	} levels[] = {
		[DEMO_GPU_WORKS] = { 97, 1905, 660, 68, THROTTLE_POWER_CAP },
		[DEMO_GPU_IS_HOT] = { 97, 1185, 470, 88, THROTTLE_THERMAL },
		[DEMO_GPU_WAITS] = { 100, 1980, 128, 41 },
		[DEMO_GPU_IDLES] = { 0, 1980, 112, 37 },
	};
	double wobble = state <= DEMO_GPU_IS_HOT ? sin(seconds(now_ns) * 1.3 + index * 2) : 0;

	gpu_values_forget(values, now_ns);
	snprintf(values->name, sizeof(values->name), "NVIDIA H100 80GB HBM3");
	gpu_values_add_pid(values, DEMO_FIRST_PID + index);
	gpu_values_set_throttles(values, levels[state].throttles);
	values->flags = GPU_HAS_SWITCH;
	values->fabric = "completed";
	values->of[GPU_PCIE_LANES] = 16;
	values->of[GPU_PCIE_MTPS] = 32000;
	values->links = (1 << LINKS) - 1;
	values->of[GPU_BUSY_PERCENT] = (uint64_t)(levels[state].busy + 2 * wobble);
	values->of[GPU_CLOCK_MHZ] = (uint64_t)(levels[state].mhz + 15 * round(2 * wobble));
	values->of[GPU_POWER_MW] = (uint64_t)((levels[state].watts + 30 * wobble) * 1e3);
	values->of[GPU_CELSIUS] = (uint64_t)levels[state].celsius + index * 5 % 4;
	values->of[GPU_MEMORY_USED] = (UINT64_C(71200) + UINT64_C(34) * index) << 20;
	values->of[GPU_MEMORY_TOTAL] = UINT64_C(81559) << 20;
	for (int direction = 0; rail_per_s && direction < 2; direction++)
		values->of[GPU_PCIE_TX + direction] =
			(uint64_t)(rail_per_s[direction] * PCIE_OVER_RAIL);
	for (int link = 0; link < LINKS; link++) {
		uint64_t *figures = values->of_link[link];

		memset(figures, 0, sizeof(values->of_link[link]));
		figures[LINK_STATE] = LINK_UP;
		figures[LINK_MBPS] = LINK_SPEED_MBPS;
		for (int direction = 0; direction < 2; direction++)
			figures[LINK_TX_BYTES + direction] =
				(uint64_t)(rail_bytes[direction] * LINK_OVER_RAIL / LINKS);
	}
}
