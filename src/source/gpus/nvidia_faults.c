#include "source/gpus/nvidia_faults.h"
#include "source/gpus/nvml.h"
#include "util/clock.h"

#define PERIOD_NS (4 * NS_PER_S)
#define MOST_EVENTS_A_READ 64

static const struct {
	enum nv_field_id id;
	enum gpu_figure figure;
} rows[] = { { NV_FIELD_UNCORRECTED_ERRORS, GPU_MEMORY_ERRORS },
	     { NV_FIELD_REMAP_FAILED, GPU_REMAP_FAILED },
	     { NV_FIELD_RECOVERY_ACTION, GPU_RECOVERY_ACTION } };

void nvidia_faults_begin(struct nvidia_faults *faults, void *gpu)
{
	faults->due_ns = 0;
	if (!faults->events && nvml.events_create && nvml.events_free && nvml.events_wait &&
	    nvml.events_register && nvml.events_create(&faults->events))
		faults->events = NULL;
	if (faults->events && !faults->is_registered)
		faults->is_registered = !nvml.events_register(gpu, NV_EVENT_XID, faults->events);
}

static const char *name_state(const struct nv_fabric *fabric, uint32_t health)
{
	if (fabric->state == NV_FABRIC_NOT_STARTED)
		return "not_started";
	if (fabric->state == NV_FABRIC_IN_PROGRESS)
		return "in_progress";
	if (fabric->state != NV_FABRIC_COMPLETED || fabric->status == NV_NOT_SUPPORTED)
		return NULL;
	if (fabric->status)
		return "failed";
	return (health >> NV_HEALTH_DEGRADED & 3) == NV_HEALTH_TRUE ||
			       (health >> NV_HEALTH_BAD_ROUTE & 3) == NV_HEALTH_TRUE
		       ? "degraded"
		       : "completed";
}

/* The older call gives no health. */
static int ask_fabric(void *gpu, struct gpu_values *values)
{
	struct nv_fabric_health answer = { NV_FABRIC_VERSION };
	int status = nvml.fabric_health ? nvml.fabric_health(gpu, &answer) : NV_NOT_SUPPORTED;

	if (status && !nv_is_fatal(status) && nvml.fabric) {
		answer.health = 0;
		status = nvml.fabric(gpu, &answer.fabric);
	}
	values->fabric = status ? NULL : name_state(&answer.fabric, answer.health);
	return status;
}

int nvidia_faults_ask(struct nvidia_faults *faults, void *gpu, bool everything,
		      struct gpu_values *values)
{
	struct nv_field fields[ARRAY_SIZE(rows)];
	int status = 0;

	if (everything || clock_now_ns() >= faults->due_ns) {
		array_each (row, rows)
			fields[row - rows] =
				(struct nv_field){ row->id, .status = NV_NOT_SUPPORTED };
		status = nvml_ask_fields(gpu, fields, ARRAY_SIZE(fields));
		array_each (row, rows)
			faults->of[row->figure] =
				status ? GPU_NO_VALUE : nvml_field_value(&fields[row - rows]);
		if (!nv_is_fatal(status))
			status = ask_fabric(gpu, values);
		faults->due_ns = clock_now_ns() + PERIOD_NS;
	}
	array_each (row, rows)
		values->of[row->figure] = faults->of[row->figure];
	return nv_is_fatal(status) ? status : 0;
}

void nvidia_faults_take_xids(struct nvidia_faults *faults, struct gpu_values *values)
{
	enum xid_kind gravest = XID_OF_APPLICATION;
	uint64_t *of = faults->of;
	struct nv_event event;

	if (!faults->is_registered)
		return;
	for (int i = 0; i < MOST_EVENTS_A_READ && !nvml.events_wait(faults->events, &event, 0);
	     i++) {
		enum xid_kind kind = xid_find((double)event.data)->kind;

		if (event.type != NV_EVENT_XID)
			continue;
		of[kind == XID_OF_APPLICATION ? GPU_APPLICATION_XIDS : GPU_XIDS]++;
		/* One fault brings several, of which the first of the gravest says most. */
		if (kind == XID_OF_APPLICATION)
			of[GPU_LAST_APPLICATION_XID] = event.data;
		else if (kind > gravest)
			of[GPU_LAST_XID] = event.data;
		gravest = MAX(gravest, kind);
	}
	for (enum gpu_figure figure = GPU_XIDS; figure <= GPU_LAST_APPLICATION_XID; figure++)
		values->of[figure] = of[figure];
}
