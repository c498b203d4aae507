/* What sysfs tells of a PCI function and of the bridges above it. None of it calls a driver. */
#pragma once

#include "util/buffer.h"

#define AER_FILE_COUNT 3
extern const char *const aer_files[AER_FILE_COUNT]; /* corrected, not fatal, and fatal */

struct pci_link {
	uint64_t mtps, lanes;
	bool below_maximum;
	int address; /* domain, bus, device and function in 15, 8, 5 and 3 bits; or -1 */
};

bool pci_is_address(const char *text);

/* function is a real path. The narrowest link of the bridges above it; false if none is known. */
bool pci_narrowest_upstream(const char *function, struct pci_link *narrowest);

/* The sum of one aer_dev_* file's errors over the function and its bridges. 0 or -errno. */
int pci_count_errors(const char *function, const char *file, uint64_t *count);

/*
 * The fatal errors that the function's root port has counted and no device below it has. is_alone,
 * which may be NULL, is set if no other device lies below that port. Returns 0 or -errno.
 */
int pci_count_unclaimed_errors(const char *function, uint64_t *count, bool *is_alone);

/*
 * Replace the list with the functions in a bus's folder that should have an RDMA device and have
 * none. served has the real paths of those that have one.
 */
void pci_list_unbound(const char *folder, const strings *served, strings *list);

/* Append, for a node without any RDMA device, the adapters in a bus's folder and their module. */
void pci_describe_adapters(const char *folder, struct buffer *out);
