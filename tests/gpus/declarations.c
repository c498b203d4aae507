/* It compiles only if our declarations of NVML are NVIDIA's. */
#include "data/gpu.h"
#include "source/gpus/nvml.h"

#include <nvml.h>

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_SIZE(ours, theirs) SAME(sizeof(struct ours), sizeof(theirs))
#define SAME_PLACE(ours, field, theirs, their_field)                                               \
	SAME(offsetof(struct ours, field), offsetof(theirs, their_field))

SAME(NV_INVALID_ARGUMENT, NVML_ERROR_INVALID_ARGUMENT);
SAME(NV_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(NV_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME(NV_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(NV_GPU_IS_LOST, NVML_ERROR_GPU_IS_LOST);
SAME(NV_BLOCKED_BY_SYSTEM, NVML_ERROR_OPERATING_SYSTEM);
SAME(NV_RESET_REQUIRED, NVML_ERROR_RESET_REQUIRED);
SAME(NV_UNKNOWN_ERROR, NVML_ERROR_UNKNOWN);
SAME(NV_CLOCK_SM, NVML_CLOCK_SM);
SAME(NV_SENSOR_GPU, NVML_TEMPERATURE_GPU);
SAME(NV_PCIE_TX, NVML_PCIE_UTIL_TX_BYTES);
SAME(NV_PCIE_RX, NVML_PCIE_UTIL_RX_BYTES);
SAME(NV_REMOTE_SWITCH, NVML_NVLINK_DEVICE_TYPE_SWITCH);
SAME(NV_DOUBLE, NVML_VALUE_TYPE_DOUBLE);
SAME(NV_U32, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(NV_ULONG, NVML_VALUE_TYPE_UNSIGNED_LONG);
SAME(NV_U64, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME(NV_I64, NVML_VALUE_TYPE_SIGNED_LONG_LONG);
SAME(NV_I32, NVML_VALUE_TYPE_SIGNED_INT);
SAME(NV_U16, NVML_VALUE_TYPE_UNSIGNED_SHORT);
SAME(NV_REASON_APPLICATION_CLOCKS, nvmlClocksEventReasonApplicationsClocksSetting);
SAME(NV_REASON_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
SAME(NV_REASON_HW_SLOWDOWN, nvmlClocksThrottleReasonHwSlowdown);
SAME(NV_REASON_SYNC_BOOST, nvmlClocksEventReasonSyncBoost);
SAME(NV_REASON_SW_THERMAL, nvmlClocksEventReasonSwThermalSlowdown);
SAME(NV_REASON_HW_THERMAL, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(NV_REASON_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME(NV_GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
SAME(NV_GPM_VERSION, NVML_GPM_SUPPORT_VERSION);
SAME(NV_GPM_TENSOR_PERCENT, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME(NV_GPM_PCIE_TX_MIB, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
SAME(NV_GPM_PCIE_RX_MIB, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
SAME(NV_MEMORY_VERSION, nvmlMemory_v2);
SAME(NV_FABRIC_VERSION, nvmlGpuFabricInfo_v2);
SAME(NV_FABRIC_NOT_STARTED, NVML_GPU_FABRIC_STATE_NOT_STARTED);
SAME(NV_FABRIC_IN_PROGRESS, NVML_GPU_FABRIC_STATE_IN_PROGRESS);
SAME(NV_FABRIC_COMPLETED, NVML_GPU_FABRIC_STATE_COMPLETED);
SAME(NV_HEALTH_DEGRADED, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW);
SAME(NV_HEALTH_BAD_ROUTE, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY);
SAME(NV_HEALTH_TRUE, NVML_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE);
SAME(NV_HEALTH_TRUE, NVML_GPU_FABRIC_HEALTH_MASK_ROUTE_UNHEALTHY_TRUE);
SAME(NV_EVENT_XID, nvmlEventTypeXidCriticalError);
SAME(RECOVERY_RESET, NVML_GPU_RECOVERY_ACTION_GPU_RESET);
SAME(RECOVERY_REBOOT, NVML_GPU_RECOVERY_ACTION_NODE_REBOOT);
SAME(RECOVERY_DRAIN_P2P, NVML_GPU_RECOVERY_ACTION_DRAIN_P2P);
SAME(RECOVERY_DRAIN_AND_RESET, NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET);
SAME(NV_FIELD_UNCORRECTED_ERRORS, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
SAME(NV_FIELD_REMAP_FAILED, NVML_FI_DEV_REMAPPED_FAILURE);
SAME(NV_FIELD_RECOVERY_ACTION, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);

SAME(NV_FIELD_COMMON_SPEED, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON);
SAME(NV_FIELD_LINK_COUNT, NVML_FI_DEV_NVLINK_LINK_COUNT);
SAME(NV_FIELD_TX_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME(NV_FIELD_RX_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME(NV_FIELD_REPLAYS, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
SAME(NV_FIELD_RECOVERIES, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
SAME(NV_FIELD_CRC_ERRORS, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
SAME(NV_FIELD_SPEED, NVML_FI_DEV_NVLINK_GET_SPEED);
SAME(NV_FIELD_STATE, NVML_FI_DEV_NVLINK_GET_STATE);
SAME(NV_FIELD_TX_BYTES, NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES);
SAME(NV_FIELD_RX_BYTES, NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES);
SAME(NV_FIELD_RX_ERRORS, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS);
SAME(NV_FIELD_GOOD_RECOVERIES, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS);
SAME(NV_FIELD_FAILED_RECOVERIES, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
SAME(NV_FIELD_SYMBOL_ERRORS, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS);

SAME(LINK_DOWN, NVML_NVLINK_STATE_INACTIVE);
SAME(LINK_UP, NVML_NVLINK_STATE_ACTIVE);
SAME(LINK_ASLEEP, NVML_NVLINK_STATE_SLEEP);
SAME(2 * sizeof(uint32_t), sizeof(nvmlUtilization_t));
SAME(2 * sizeof(uint32_t), sizeof(nvmlGpmSupport_t));
_Static_assert(sizeof(struct nv_gpm_metrics) >= sizeof(nvmlGpmMetricsGet_t), "room for all");

SAME_SIZE(nv_field, nvmlFieldValue_t);
SAME_PLACE(nv_field, id, nvmlFieldValue_t, fieldId);
SAME_PLACE(nv_field, scope, nvmlFieldValue_t, scopeId);
SAME_PLACE(nv_field, type, nvmlFieldValue_t, valueType);
SAME_PLACE(nv_field, status, nvmlFieldValue_t, nvmlReturn);
SAME_PLACE(nv_field, value, nvmlFieldValue_t, value);

SAME_SIZE(nv_pci, nvmlPciInfo_t);
SAME_PLACE(nv_pci, domain, nvmlPciInfo_t, domain);
SAME_PLACE(nv_pci, bus, nvmlPciInfo_t, bus);
SAME_PLACE(nv_pci, device, nvmlPciInfo_t, device);

SAME_SIZE(nv_memory, nvmlMemory_v2_t);
SAME_PLACE(nv_memory, total, nvmlMemory_v2_t, total);
SAME_PLACE(nv_memory, used, nvmlMemory_v2_t, used);

SAME_SIZE(nv_old_memory, nvmlMemory_t);
SAME_PLACE(nv_old_memory, total, nvmlMemory_t, total);
SAME_PLACE(nv_old_memory, used, nvmlMemory_t, used);

SAME_SIZE(nv_fabric, nvmlGpuFabricInfo_t);
SAME_PLACE(nv_fabric, status, nvmlGpuFabricInfo_t, status);
SAME_PLACE(nv_fabric, state, nvmlGpuFabricInfo_t, state);

SAME_SIZE(nv_fabric_health, nvmlGpuFabricInfo_v2_t);
SAME_PLACE(nv_fabric_health, fabric.status, nvmlGpuFabricInfo_v2_t, status);
SAME_PLACE(nv_fabric_health, fabric.state, nvmlGpuFabricInfo_v2_t, state);
SAME_PLACE(nv_fabric_health, health, nvmlGpuFabricInfo_v2_t, healthMask);

SAME_SIZE(nv_event, nvmlEventData_t);
SAME_PLACE(nv_event, type, nvmlEventData_t, eventType);
SAME_PLACE(nv_event, data, nvmlEventData_t, eventData);

SAME_SIZE(nv_process, nvmlProcessInfo_t);
SAME_PLACE(nv_process, pid, nvmlProcessInfo_t, pid);

SAME_SIZE(nv_gpm_metric, nvmlGpmMetric_t);
SAME_PLACE(nv_gpm_metric, id, nvmlGpmMetric_t, metricId);
SAME_PLACE(nv_gpm_metric, status, nvmlGpmMetric_t, nvmlReturn);
SAME_PLACE(nv_gpm_metric, value, nvmlGpmMetric_t, value);

SAME_PLACE(nv_gpm_metrics, count, nvmlGpmMetricsGet_t, numMetrics);
SAME_PLACE(nv_gpm_metrics, samples, nvmlGpmMetricsGet_t, sample1);
SAME_PLACE(nv_gpm_metrics, metrics, nvmlGpmMetricsGet_t, metrics);
