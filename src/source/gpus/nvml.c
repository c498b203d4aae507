#include "source/gpus/nvml.h"

#include <dlfcn.h>
#include <string.h>

struct nvml nvml;

#ifdef RDMATOP_STATIC

/* A static program that loads it crashes. */
static int load(struct error *why)
{
	return error_set(why, -ENOSYS,
			 "A static rdmatop cannot load NVML: use a dynamically linked one");
}

#else

/* The bare names are older interfaces. Of two rows for one function, the first found is used. */
static const struct {
	void *function;
	const char *name;
} symbols[] = {
	{ &nvml.init, "nvmlInit_v2" },
	{ &nvml.shutdown, "nvmlShutdown" },
	{ &nvml.error_string, "nvmlErrorString" },
	{ &nvml.count, "nvmlDeviceGetCount_v2" },
	{ &nvml.by_index, "nvmlDeviceGetHandleByIndex_v2" },
	{ &nvml.by_address, "nvmlDeviceGetHandleByPciBusId_v2" },
	{ &nvml.pci, "nvmlDeviceGetPciInfo_v3" },
	{ &nvml.name, "nvmlDeviceGetName" },
	{ &nvml.mig_mode, "nvmlDeviceGetMigMode" },
	{ &nvml.utilization, "nvmlDeviceGetUtilizationRates" },
	{ &nvml.memory, "nvmlDeviceGetMemoryInfo_v2" },
	{ &nvml.old_memory, "nvmlDeviceGetMemoryInfo" },
	{ &nvml.clock, "nvmlDeviceGetClockInfo" },
	{ &nvml.power, "nvmlDeviceGetPowerUsage" },
	{ &nvml.temperature, "nvmlDeviceGetTemperature" },
	{ &nvml.reasons, "nvmlDeviceGetCurrentClocksEventReasons" },
	{ &nvml.reasons, "nvmlDeviceGetCurrentClocksThrottleReasons" },
	{ &nvml.processes, "nvmlDeviceGetComputeRunningProcesses_v3" },
	{ &nvml.processes, "nvmlDeviceGetComputeRunningProcesses_v2" },
	{ &nvml.fields, "nvmlDeviceGetFieldValues" },
	{ &nvml.link_state, "nvmlDeviceGetNvLinkState" },
	{ &nvml.link_remote, "nvmlDeviceGetNvLinkRemoteDeviceType" },
	{ &nvml.pcie_estimate, "nvmlDeviceGetPcieThroughput" },
	{ &nvml.gpm_support, "nvmlGpmQueryDeviceSupport" },
	{ &nvml.gpm_alloc, "nvmlGpmSampleAlloc" },
	{ &nvml.gpm_free, "nvmlGpmSampleFree" },
	{ &nvml.gpm_sample, "nvmlGpmSampleGet" },
	{ &nvml.gpm_metrics, "nvmlGpmMetricsGet" },
	{ &nvml.fabric, "nvmlDeviceGetGpuFabricInfo" },
	{ &nvml.fabric_health, "nvmlDeviceGetGpuFabricInfoV" },
	{ &nvml.events_create, "nvmlEventSetCreate" },
	{ &nvml.events_free, "nvmlEventSetFree" },
	{ &nvml.events_register, "nvmlDeviceRegisterEvents" },
	{ &nvml.events_wait, "nvmlEventSetWait_v2" },
};

/* It is never unloaded, since a reader may be stuck in it. */
static int load(struct error *why)
{
	static void *library;

	if (!library)
		library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return error_set(why, -ENOENT, "NVML cannot be loaded: %s", dlerror());
	array_each (symbol, symbols) {
		void *address;

		memcpy(&address, symbol->function, sizeof(address));
		if (!address && (address = dlsym(library, symbol->name)))
			memcpy(symbol->function, &address, sizeof(address));
	}
	return nvml.init && nvml.shutdown && nvml.by_address
		       ? 0
		       : error_set(why, -ENOSYS, "This NVML is too old");
}

#endif

int nvml_open(struct error *why)
{
	int status, err = load(why);

	if (err)
		return err;
	status = nvml.init();
	return status ? error_set(why, nv_is_refusal(status) ? -EACCES : -EIO,
				  "NVML does not start: %s", nvml_explain(status))
		      : 0;
}

void nvml_close(void)
{
	nvml.shutdown();
}

const char *nvml_explain(int status)
{
	const char *text = nvml.error_string ? nvml.error_string(status) : NULL;

	return text ? text : "it gives no reason";
}

int nvml_ask_fields(void *gpu, struct nv_field *fields, int count)
{
	int status = nvml.fields && count ? nvml.fields(gpu, count, fields) : NV_NOT_SUPPORTED;

	for (int i = 0; !status && i < count; i++)
		if (nv_is_fatal(fields[i].status))
			return fields[i].status;
	return status;
}

uint64_t nvml_field_value(const struct nv_field *field)
{
	if (field->status)
		return UINT64_MAX;
	switch (field->type) {
	case NV_DOUBLE:
		return field->value.real >= 0 && field->value.real < 1e19
			       ? (uint64_t)field->value.real
			       : UINT64_MAX;
	case NV_U32:
		return field->value.u32;
	case NV_ULONG:
	case NV_U64:
		return field->value.u64;
	case NV_I64:
		return field->value.i64 < 0 ? UINT64_MAX : field->value.u64;
	case NV_I32:
		return field->value.i32 < 0 ? UINT64_MAX : field->value.u32;
	case NV_U16:
		return field->value.u16;
	default:
		return UINT64_MAX;
	}
}
