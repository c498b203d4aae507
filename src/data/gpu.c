#include "data/gpu.h"
#include "util/text.h"
#include "util/units.h"

void gpu_list_throttles(char *list, size_t size, double bits)
{
	static const char *const names[] = { "thermal",	  "power_brake", "hw_slowdown",
					     "power_cap", "sync_boost",	 "application_clocks" };

	for (size_t i = 0; bits > 0 && i < ARRAY_SIZE(names); i++)
		if (fmod(ldexp(bits, -(int)i), 2) >= 1)
			text_add_to_list(list, size, names[i]);
}

const struct xid *xid_find(double number)
{
	static const struct xid unknown = { 0, XID_DOUBTFUL, "" };
	static const struct xid known[] = {
		{ 13, XID_OF_APPLICATION, "an exception in a kernel" },
		{ 31, XID_OF_APPLICATION, "an illegal memory access" },
		{ 43, XID_OF_APPLICATION, "its work was stopped" },
		{ 45, XID_OF_APPLICATION, "its work was cleaned up" },
		{ 48, XID_FATAL, "a double-bit memory error" },
		{ 62, XID_FATAL, "a microcontroller has halted" },
		{ 63, XID_DOUBTFUL, "a row of memory is to be remapped" },
		{ 64, XID_FATAL, "a row of memory could not be remapped" },
		{ 68, XID_OF_APPLICATION, "an exception in the video decoder" },
		{ 74, XID_FATAL, "an NVLink error" },
		{ 79, XID_FATAL, "it has fallen off the bus" },
		{ 92, XID_DOUBTFUL, "many single-bit memory errors" },
		{ 94, XID_DOUBTFUL, "a memory error that ended one process" },
		{ 95, XID_FATAL, "a memory error that was not contained" },
		{ 109, XID_OF_APPLICATION, "a context switch timed out" },
		{ 119, XID_FATAL, "its GSP does not answer" },
		{ 120, XID_FATAL, "an error of its GSP" },
		{ 137, XID_OF_APPLICATION, "an illegal access over NVLink" },
		{ 140, XID_FATAL, "a memory error that was not recovered" },
		{ 143, XID_FATAL, "it failed to start" },
	};

	array_each (xid, known)
		if (xid->number == number)
			return xid;
	return &unknown;
}

const char *gpu_problem(const struct entity *gpu, bool is_stale)
{
	if (is_stale && !(gpu->flags & GPU_IS_AWAITED))
		return "Its driver does not answer";
	return gpu->text[GPU_PROBLEM];
}

bool gpu_runs(const struct entity *gpu, int64_t pid)
{
	return pid > 0 &&
	       strings_contain(entity_list(gpu, GPU_PIDS), units_integer((uint64_t)pid).text);
}

enum pci_path gpu_path_to(const struct entity *gpu, const struct entity *port)
{
	enum pci_path path = 0;

	while (path < PATH_UNKNOWN &&
	       !strings_contain(entity_list(gpu, GPU_PORTS_AT + path), port->label))
		path++;
	return path;
}

const char *gpu_link_name(const struct entity *gpu)
{
	return text_same(gpu->text[GPU_VENDOR], "amd") ? "XGMI" : "NVLink";
}

const char *gpu_link_state_name(const struct gpu_link *link)
{
	static const char *const names[] = { "down", "up", "asleep" };

	return link->of[LINK_STATE] <= LINK_ASLEEP ? names[(int)link->of[LINK_STATE]] : NULL;
}
