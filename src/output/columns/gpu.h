/* The columns of a GPU's struct entity_sample, and of a struct gpu_link. Names are API. */
#pragma once

#include "data/sample.h"
#include "output/columns/column.h"

enum gpu_column {
	GPU_COLUMN_LABEL,
	GPU_COLUMN_INDEX,
	GPU_COLUMN_VENDOR,
	GPU_COLUMN_NAME,
	GPU_COLUMN_PCI_ADDRESS,
	GPU_COLUMN_BUSY,
	GPU_COLUMN_MEMORY_USED,
	GPU_COLUMN_MEMORY_TOTAL,
	GPU_COLUMN_CLOCK,
	GPU_COLUMN_POWER,
	GPU_COLUMN_TEMPERATURE,
	GPU_COLUMN_THROTTLED,
	GPU_COLUMN_LINK_TX,
	GPU_COLUMN_LINK_RX,
	GPU_COLUMN_PCIE_TX,
	GPU_COLUMN_PCIE_RX,
	GPU_COLUMN_PCIE_IS_ESTIMATE,
	GPU_COLUMN_NEAREST_PORTS,
	GPU_COLUMN_STALE,
	GPU_COLUMN_PROBLEM,
	GPU_COLUMN_COUNT
};

enum link_column {
	LINK_COLUMN_NUMBER,
	LINK_COLUMN_STATE,
	LINK_COLUMN_SPEED,
	LINK_COLUMN_TX,
	LINK_COLUMN_RX,
	LINK_COLUMN_ERRORS,
	LINK_COLUMN_REPLAYS,
	LINK_COLUMN_RECOVERIES,
	LINK_COLUMN_COUNT
};

extern const struct column gpu_column[GPU_COLUMN_COUNT], link_column[LINK_COLUMN_COUNT];
extern const struct columns gpu_columns, link_columns;

/* The indexes of some of a sample's GPUs, as in "0,1"; or empty. */
struct number_text gpus_near_port(const struct sample *sample, const struct entity *port);
struct number_text gpus_of_process(const struct sample *sample, int64_t pid);

/* Append a line for each reason why GPUs cannot be read. */
void gpu_notes(const struct sample *sample, struct buffer *out);

/* Of a struct report_gpu. */
extern const struct columns report_gpu_columns;
