/*
 * A libnvidia-ml.so.1 with known rates, built against NVIDIA's header. With -DOLD it has only the
 * functions and fields of an early release.
 *
 * $STAND_IN_NVML is a folder. Its file "library" and one for each PCI address hold lines of a name
 * and a number, and are read at each call. It appends what it does to the file "log".
 * Link N sends (N + 1) * 10^9 bytes a second, and receives half as much.
 */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_GPUS 64

struct nvmlDevice_st {
	char address[32];
};

struct nvmlGpmSample_st {
	double at_s;
};

static struct nvmlDevice_st gpus[MOST_GPUS];
static unsigned int gpu_count;
static atomic_int is_open, event_sets;

static FILE *open_file(const char *name, const char *mode)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", getenv("STAND_IN_NVML"), name);
	return fopen(path, mode);
}

static void log_call(const char *what)
{
	FILE *log = open_file("log", "ae");

	fprintf(log, "%s\n", what);
	fclose(log);
}

static long long setting(const char *file, const char *name, long long fallback)
{
	FILE *settings = open_file(file, "re");
	char line[128];

	while (settings && fgets(line, sizeof(line), settings))
		if (!strncmp(line, name, strlen(name)) && line[strlen(name)] == ' ')
			fallback = strtoll(line + strlen(name), NULL, 10);
	if (settings)
		fclose(settings);
	return fallback;
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static nvmlReturn_t status_of(const char *file)
{
	while (setting(file, "hangs", 0))
		usleep(10000);
	return (nvmlReturn_t)setting(file, "status", NVML_SUCCESS);
}

static nvmlReturn_t enter(nvmlDevice_t gpu)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool locks = setting("library", "locks", 0);
	nvmlReturn_t status;

	if (locks)
		pthread_mutex_lock(&lock);
	status = status_of(gpu->address);
	if (locks)
		pthread_mutex_unlock(&lock);
	if (!is_open)
		log_call("call while closed");
	return status;
}

static nvmlReturn_t give(nvmlDevice_t gpu, unsigned int *value, const char *name, long long usual)
{
	nvmlReturn_t status = enter(gpu);

	*value = (unsigned int)setting(gpu->address, name, usual);
	return status;
}

nvmlReturn_t nvmlInit_v2(void)
{
	char pattern[4096];
	nvmlReturn_t status;
	glob_t found;

	log_call("init");
	sleep((unsigned int)setting("library", "starts_in_s", 0));
	status = status_of("library");
	snprintf(pattern, sizeof(pattern), "%s/*:*", getenv("STAND_IN_NVML"));
	if (glob(pattern, 0, NULL, &found))
		return status;
	for (gpu_count = 0; gpu_count < found.gl_pathc; gpu_count++)
		snprintf(gpus[gpu_count].address, sizeof(gpus->address), "%s",
			 strrchr(found.gl_pathv[gpu_count], '/') + 1);
	globfree(&found);
	is_open = !status;
	return status;
}

nvmlReturn_t nvmlShutdown(void)
{
	is_open = 0;
	log_call(event_sets ? "shutdown with events" : "shutdown");
	return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
	return result == NVML_ERROR_GPU_IS_LOST		      ? "GPU is lost"
	       : result == NVML_ERROR_LIB_RM_VERSION_MISMATCH ? "Driver/library version mismatch"
							      : "Some other error";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *deviceCount)
{
	*deviceCount = gpu_count;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
	*device = &gpus[index];
	return enter(*device);
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *pciBusId, nvmlDevice_t *device)
{
	for (unsigned int i = 0; i < gpu_count; i++)
		if (!strcmp(gpus[i].address, pciBusId))
			return nvmlDeviceGetHandleByIndex_v2(i, device);
	return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
	*pci = (nvmlPciInfo_t){ .domain = strtoul(device->address, NULL, 16),
				.bus = strtoul(device->address + 5, NULL, 16) };
	return enter(device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length)
{
	snprintf(name, length, setting(device->address, "rude", 0) ? "\033[2J\"H1" : "H%lld",
		 setting(device->address, "model", 100));
	return enter(device);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
	utilization->memory = 11;
	return give(device, &utilization->gpu, "busy", 87);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *clock)
{
	return give(device, clock, "clock", type == NVML_CLOCK_SM ? 1980 : 2619);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *power)
{
	return give(device, power, "power", 512250);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
				      unsigned int *temp)
{
	return give(device, temp, "celsius", sensorType == NVML_TEMPERATURE_GPU ? 61 : 0);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
						       unsigned long long *clocksThrottleReasons)
{
	*clocksThrottleReasons = setting(device->address, "reasons", 0);
	return enter(device);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
	*memory = (nvmlMemory_t){ .total = 80ULL << 30, .free = 49ULL << 30, .used = 31ULL << 30 };
	return enter(device);
}

static unsigned int state_of(nvmlDevice_t gpu, unsigned int link)
{
	if (setting(gpu->address, "down", 0) >> link & 1)
		return NVML_NVLINK_STATE_INACTIVE;
	return setting(gpu->address, "asleep", 0) >> link & 1 ? NVML_NVLINK_STATE_SLEEP
							      : NVML_NVLINK_STATE_ACTIVE;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned int link,
				      nvmlEnableState_t *isActive)
{
	*isActive = state_of(device, link) == NVML_NVLINK_STATE_ACTIVE;
	return link < setting(device->address, "links", 4) ? enter(device)
							   : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter,
					 unsigned int *value)
{
	usleep(20000);
	*value = counter == NVML_PCIE_UTIL_TX_BYTES ? 2000000 : 1000000;
	return enter(device);
}

/* The generations that have a field, as bits: 1 is before 11.8, 2 up to Hopper, and 4 Blackwell. */
static int answer(nvmlFieldValue_t *field, double sent, double errors, unsigned int state)
{
	unsigned long long *value = &field->value.ullVal;

	field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
	switch (field->fieldId) {
	case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX:
	case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX:
		*value = (unsigned long long)(sent / 1024) >> (field->fieldId & 1);
		return 1 | 2;
	case NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES:
	case NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES:
		*value = (unsigned long long)sent >>
			 (field->fieldId == NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES);
		return 4;
	case NVML_FI_DEV_NVLINK_ERROR_DL_CRC:
	case NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS:
		*value = 7 + (unsigned long long)errors;
		return field->fieldId == NVML_FI_DEV_NVLINK_ERROR_DL_CRC ? 2 : 4;
	case NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY:
	case NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY:
		*value = 3;
		return 2;
	default:
		break;
	}
	/* What lies beyond a narrow value is undefined. */
	*value = ~0ULL;
	field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
	field->value.uiVal = field->fieldId == NVML_FI_DEV_NVLINK_GET_STATE ? state : 26562;
	if (field->fieldId == NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON)
		return 1 | 2;
	return field->fieldId == NVML_FI_DEV_NVLINK_GET_STATE ||
			       field->fieldId == NVML_FI_DEV_NVLINK_GET_SPEED
		       ? 2 | 4
		       : 0;
}

/* A field of the GPU's own is known if its setting is there. */
static void answer_of_gpu(nvmlDevice_t gpu, nvmlFieldValue_t *field)
{
	const char *name = field->fieldId == NVML_FI_DEV_ECC_DBE_VOL_TOTAL	   ? "memory_errors"
			   : field->fieldId == NVML_FI_DEV_REMAPPED_FAILURE	   ? "remap_failed"
			   : field->fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION ? "recovery"
										   : NULL;

	if (!name || setting(gpu->address, name, -1) < 0)
		return;
	field->value.uiVal = (unsigned int)setting(gpu->address, name, 0);
	field->nvmlReturn = NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int valuesCount,
				      nvmlFieldValue_t *values)
{
	nvmlReturn_t status = enter(device);
	long long links = setting(device->address, "links", 4),
		  errors_per_s = setting(device->address, "errors_per_s", 0),
		  down = setting(device->address, "down", 0),
		  asleep = setting(device->address, "asleep", 0),
		  generation = setting(device->address, "generation", 2),
		  failing = setting(device->address, "failing_field", 0),
		  field_status = setting(device->address, "field_status", 0);
	double at_s = now_s();

	for (nvmlFieldValue_t *field = values; field < values + valuesCount; field++) {
		unsigned int link = field->scopeId;
		unsigned int state = down >> link & 1 ? 0 : 1 + (asleep >> link & 1);
		int known = answer(field, state == 1 ? at_s * 1e9 * (link + 1) : 0,
				   link == 1 ? at_s * (double)errors_per_s : 0, state);

		field->nvmlReturn = (known & generation) && link < links ? NVML_SUCCESS
									 : NVML_ERROR_NOT_SUPPORTED;
		if (field->fieldId == NVML_FI_DEV_NVLINK_LINK_COUNT && generation > 1) {
			field->value.uiVal = (unsigned int)links;
			field->nvmlReturn = NVML_SUCCESS;
		}
		answer_of_gpu(device, field);
		if (field_status && (!failing || failing == field->fieldId))
			field->nvmlReturn = (nvmlReturn_t)field_status;
	}
	return status;
}

#ifndef OLD

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *gpuFabricInfo)
{
	if (gpuFabricInfo->version != nvmlGpuFabricInfo_v2)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	gpuFabricInfo->state = (unsigned char)setting(device->address, "fabric", 0);
	gpuFabricInfo->status = (nvmlReturn_t)setting(device->address, "fabric_status", 0);
	gpuFabricInfo->healthMask = (unsigned int)setting(device->address, "fabric_health", 0);
	return enter(device);
}

/* The settings xid0, xid1 and so on are a GPU's events. Each is given once. */
struct nvmlEventSet_st {
	nvmlDevice_t gpu;
	unsigned int given;
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
	*set = calloc(1, sizeof(**set));
	event_sets++;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
	free(set);
	event_sets--;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long eventTypes,
				      nvmlEventSet_t set)
{
	set->gpu = eventTypes & nvmlEventTypeXidCriticalError ? device : NULL;
	return enter(device);
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *data, unsigned int timeoutms)
{
	char name[16];

	snprintf(name, sizeof(name), "xid%u", set->given);
	*data = (nvmlEventData_t){ set->gpu, nvmlEventTypeXidCriticalError,
				   set->gpu ? setting(set->gpu->address, name, 0) : 0 };
	set->given += data->eventData != 0;
	return data->eventData ? NVML_SUCCESS : NVML_ERROR_TIMEOUT;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
						    unsigned long long *clocksEventReasons)
{
	*clocksEventReasons = setting(device->address, "reasons", 0);
	return enter(device);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
	if (memory->version != nvmlMemory_v2)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	*memory = (nvmlMemory_v2_t){ nvmlMemory_v2, 80ULL << 30, 1ULL << 30, 49ULL << 30,
				     30ULL << 30 };
	return enter(device);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *currentMode,
				  unsigned int *pendingMode)
{
	*pendingMode = 0;
	return give(device, currentMode, "mig", 0);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned int link,
						 nvmlIntNvLinkDeviceType_t *pNvLinkDeviceType)
{
	*pNvLinkDeviceType = setting(device->address, "bridged", 0)
				     ? NVML_NVLINK_DEVICE_TYPE_GPU
				     : NVML_NVLINK_DEVICE_TYPE_SWITCH;
	if (state_of(device, link) == NVML_NVLINK_STATE_INACTIVE)
		*pNvLinkDeviceType = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
	return enter(device);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *infoCount,
						     nvmlProcessInfo_t *infos)
{
	infos[0] = (nvmlProcessInfo_t){ .pid = 99, .usedGpuMemory = ~0ULL };
	infos[1] = (nvmlProcessInfo_t){ .pid = (unsigned int)setting(device->address, "pid", 0) };
	*infoCount = infos[1].pid ? 2 : 0;
	return enter(device);
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *gpmSupport)
{
	if (gpmSupport->version != NVML_GPM_SUPPORT_VERSION)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	return give(device, &gpmSupport->isSupportedDevice, "gpm", 1);
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *gpmSample)
{
	*gpmSample = calloc(1, sizeof(**gpmSample));
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t gpmSample)
{
	free(gpmSample);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t gpmSample)
{
	gpmSample->at_s = now_s();
	return enter(device);
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *metricsGet)
{
	if (metricsGet->version != NVML_GPM_METRICS_GET_VERSION ||
	    !(metricsGet->sample1->at_s > 0) ||
	    metricsGet->sample2->at_s - metricsGet->sample1->at_s <= 0.1) {
		log_call("bad samples");
		return NVML_ERROR_INVALID_ARGUMENT;
	}
	for (unsigned int i = 0; i < metricsGet->numMetrics; i++) {
		nvmlGpmMetric_t *metric = &metricsGet->metrics[i];

		metric->nvmlReturn = NVML_SUCCESS;
		metric->value = metric->metricId == NVML_GPM_METRIC_PCIE_TX_PER_SEC   ? 40000
				: metric->metricId == NVML_GPM_METRIC_PCIE_RX_PER_SEC ? 10000
										      : 1;
	}
	return NVML_SUCCESS;
}

#endif
