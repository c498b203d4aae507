/*
 * The part of NVIDIA's management library that we use. It is loaded at run time, so these are our
 * own declarations; a test compares them with NVIDIA's header. Any call may block for ever.
 */
#pragma once

#include "util/base.h"

enum {
	NV_INVALID_ARGUMENT = 2,
	NV_NOT_SUPPORTED = 3,
	NV_NO_PERMISSION = 4,
	NV_NOT_FOUND = 6,
	NV_GPU_IS_LOST = 15,
	NV_RESET_REQUIRED = 16,
	NV_BLOCKED_BY_SYSTEM = 17,
	NV_UNKNOWN_ERROR = 999
};

/* Only a reset brings such a GPU back. */
static inline bool nv_is_fatal(int status)
{
	return status == NV_GPU_IS_LOST || status == NV_RESET_REQUIRED;
}

/* It is not ours to read, which is no fault. */
static inline bool nv_is_refusal(int status)
{
	return status == NV_NO_PERMISSION || status == NV_NOT_FOUND ||
	       status == NV_BLOCKED_BY_SYSTEM;
}

enum { NV_CLOCK_SM = 1, NV_SENSOR_GPU = 0, NV_PCIE_TX = 0, NV_PCIE_RX = 1, NV_REMOTE_SWITCH = 2 };

enum nv_type { NV_DOUBLE, NV_U32, NV_ULONG, NV_U64, NV_I64, NV_I32, NV_U16 };

enum nv_reason {
	NV_REASON_APPLICATION_CLOCKS = 0x2,
	NV_REASON_POWER_CAP = 0x4,
	NV_REASON_HW_SLOWDOWN = 0x8,
	NV_REASON_SYNC_BOOST = 0x10,
	NV_REASON_SW_THERMAL = 0x20,
	NV_REASON_HW_THERMAL = 0x40,
	NV_REASON_POWER_BRAKE = 0x80,
};

enum nv_field_id {
	NV_FIELD_UNCORRECTED_ERRORS = 4,
	NV_FIELD_COMMON_SPEED = 90, /* megabytes a second */
	NV_FIELD_LINK_COUNT = 91,
	NV_FIELD_TX_KIB = 138,
	NV_FIELD_RX_KIB = 139,
	NV_FIELD_REMAP_FAILED = 145,
	NV_FIELD_REPLAYS = 161,
	NV_FIELD_RECOVERIES = 162,
	NV_FIELD_CRC_ERRORS = 163,
	NV_FIELD_SPEED = 164, /* likewise */
	NV_FIELD_STATE = 165,
	NV_FIELD_RECOVERY_ACTION = 230,

	/* From NVLink 5 on. */
	NV_FIELD_TX_BYTES = 202,
	NV_FIELD_RX_BYTES = 204,
	NV_FIELD_RX_ERRORS = 208,
	NV_FIELD_GOOD_RECOVERIES = 213,
	NV_FIELD_FAILED_RECOVERIES = 214,
	NV_FIELD_SYMBOL_ERRORS = 221,
};

enum {
	NV_GPM_VERSION = 1,
	NV_GPM_TENSOR_PERCENT = 5,
	NV_GPM_PCIE_TX_MIB = 20,
	NV_GPM_PCIE_RX_MIB = 21
};

#define NV_MEMORY_VERSION 0x02000028
#define NV_FABRIC_VERSION 0x02000024
#define NV_EVENT_XID 8

enum { NV_FABRIC_NOT_STARTED = 1, NV_FABRIC_IN_PROGRESS, NV_FABRIC_COMPLETED };

/* The health has two bits for each question, at these shifts. */
enum { NV_HEALTH_DEGRADED = 0, NV_HEALTH_BAD_ROUTE = 4, NV_HEALTH_TRUE = 1 };

/* The list grows from release to release, under one version. */
#define NV_GPM_MOST_METRICS 1024

struct nv_field {
	uint32_t id, scope;
	int64_t time_us, latency_us;
	int type, status;
	union {
		double real;
		uint64_t u64;
		int64_t i64;
		uint32_t u32;
		int32_t i32;
		uint16_t u16;
	} value;
};

struct nv_pci {
	char short_address[16];
	uint32_t domain, bus, device, id, subsystem;
	char address[32];
};

struct nv_memory {
	uint32_t version;
	uint64_t total, reserved, free, used;
};

struct nv_old_memory {
	uint64_t total, free, used;
};

struct nv_process {
	uint32_t pid;
	uint64_t bytes;
	uint32_t gpu_instance, compute_instance;
};

struct nv_fabric {
	uint8_t cluster[16];
	int status;
	uint32_t clique;
	uint8_t state;
};

struct nv_fabric_health {
	uint32_t version;
	struct nv_fabric fabric;
	uint32_t health;
};

struct nv_event {
	void *gpu;
	uint64_t type, data;
	uint32_t gpu_instance, compute_instance;
};

struct nv_gpm_metrics {
	uint32_t version, count;
	void *samples[2];
	struct nv_gpm_metric {
		uint32_t id;
		int status;
		double value;
		const char *names[3];
	} metrics[NV_GPM_MOST_METRICS];
};

/* Each is NULL where the library lacks it. A void * is a GPU's handle, or a sample. */
extern struct nvml {
	int (*init)(void), (*shutdown)(void);
	const char *(*error_string)(int status);
	int (*count)(uint32_t *count);
	int (*by_index)(uint32_t index, void **gpu);
	int (*by_address)(const char *address, void **gpu);
	int (*pci)(void *gpu, struct nv_pci *pci);
	int (*name)(void *gpu, char *name, uint32_t size);
	int (*mig_mode)(void *gpu, uint32_t *now, uint32_t *pending);
	int (*utilization)(void *gpu, uint32_t percents[2]);
	int (*memory)(void *gpu, struct nv_memory *memory);
	int (*old_memory)(void *gpu, struct nv_old_memory *memory);
	int (*clock)(void *gpu, int which, uint32_t *mhz);
	int (*power)(void *gpu, uint32_t *mw);
	int (*temperature)(void *gpu, int sensor, uint32_t *celsius);
	int (*reasons)(void *gpu, uint64_t *bits);
	int (*processes)(void *gpu, uint32_t *count, struct nv_process *list);
	int (*fields)(void *gpu, int count, struct nv_field *list);
	int (*link_state)(void *gpu, uint32_t link, int *is_up);
	int (*link_remote)(void *gpu, uint32_t link, int *type);
	int (*pcie_estimate)(void *gpu, int direction, uint32_t *kib_per_s); /* takes 20 ms */
	int (*gpm_support)(void *gpu, uint32_t version_and_answer[2]);
	int (*gpm_alloc)(void **sample), (*gpm_free)(void *sample);
	int (*gpm_sample)(void *gpu, void *sample);
	int (*gpm_metrics)(struct nv_gpm_metrics *metrics);
	int (*fabric)(void *gpu, struct nv_fabric *fabric);
	int (*fabric_health)(void *gpu, struct nv_fabric_health *fabric);
	int (*events_create)(void **set), (*events_free)(void *set);
	int (*events_register)(void *gpu, uint64_t types, void *set);
	int (*events_wait)(void *set, struct nv_event *event, uint32_t timeout_ms);
} nvml;

/* Load it, unless that has been done, and initialise it. One thread at a time. Returns 0;
 * -EIO if it is there and fails; or another -errno. */
int nvml_open(struct error *why);

/* Only while no other call is running. */
void nvml_close(void);

const char *nvml_explain(int status);

/* nvml.fields, but a lost GPU may say so only in each field. */
int nvml_ask_fields(void *gpu, struct nv_field *fields, int count);

/* UINT64_MAX if it has none. */
uint64_t nvml_field_value(const struct nv_field *field);
