/* The task that describes a device and reads its ports. */
#pragma once

#include "source/ports/device.h"

/* A device without ports, or NULL without memory. Freed through its task. */
struct device *device_new(const struct listing *listing, uint32_t id, const char *class_path);

/* Another task on the same device, with all its ports or those admitted, and no open files; or
 * NULL.
 */
struct device *device_twin(const struct device *device,
			   bool (*admits)(const struct device_port *port));

/* False after a rename too. */
bool device_is_twin(const struct device *twin, const struct device *device);

/* Returns 0 or -ENOMEM. */
int device_add_port(struct device *device, uint32_t number, double phase);
