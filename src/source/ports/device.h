/* A device as the readers see it, and what the parts of its task share. */
#pragma once

#include "source/linux/dcb.h"
#include "source/linux/nldev.h"
#include "source/linux/reader.h"
#include "source/ports/schedule.h"

/* How one counter is read. */
struct channel {
	struct schedule schedule;
	char *path; /* in the device's folder, or NULL if it has no file */
	int fd;	    /* held open, or -1 */
	bool hot;   /* it is read in every pass */
	bool failing;
};

/* The requests that are not one counter's file. */
enum request {
	REQUEST_QUERY,	  /* the state, by any route */
	REQUEST_PORT_GET, /* netlink's, for its failures */
	REQUEST_DETAILS,
	REQUEST_SPEED,
	REQUEST_PCIE,
	REQUEST_FIXED,
	REQUEST_STAT_GET,
	REQUEST_ETHTOOL,
	REQUEST_BUS,
	REQUEST_SENSORS,
	REQUEST_GIDS,
	REQUEST_FACTS,
	REQUEST_COUNT
};

/* The files in counters/ that one request to the firmware serves, and that so fail together. */
enum pma_set { PMA_TRAFFIC, PMA_ERRORS, PMA_SET_COUNT };

struct pma_state {
	int64_t refused_ns; /* the pass in which it was last refused, or 0 */
	bool answered;	    /* ever */
	bool suspended;	    /* until something changes */
	bool is_absent;	    /* the kernel has only ever said "N/A (no PMA)" */
};

#define BOND_MOST_MEMBERS 4

struct bond {
	struct netdev members[BOND_MOST_MEMBERS];
	size_t count;
};

struct device_port {
	uint32_t number;
	double phase; /* staggers its slow reads against other ports' */

	/* The reader's while the task is busy. */
	struct entity *entity;	  /* NULL until it has been described */
	struct channel *channels; /* one for each counter */
	struct schedule requests[REQUEST_COUNT];
	readings readings;
	struct netdev attached, netdev; /* as the kernel names it; and that, or its bond */
	struct bond bond;
	struct netdev ipoib; /* on InfiniBand, the netdev that has its cable's statistics */
	stated_facts facts;
	bool has_new_facts;		   /* which its description lacks */
	char *pci_path;			   /* the real one of a physical function, or NULL */
	int64_t unused_until_ns;	   /* a representor that is down is not read before this */
	int64_t lifespan_ns[ORIGIN_COUNT]; /* for how long a read is answered from a cache */
	int64_t filled_ns[ORIGIN_COUNT];   /* when that cache may last have been filled */
	int64_t slow_due_ns;		   /* nothing but traffic is due before this */
	struct pma_state pma[PMA_SET_COUNT];
	int64_t state, netdev_state; /* the second only where the query takes the rtnl lock */
	char queried_netdev[IF_NAMESIZE];
	bool has_queried_netdev;
	unsigned int wants, refused_sensors;
	bool too_many_for_netlink, reheat, outdated;

	/* The capture thread's. */
	struct entity *described; /* the reader's last, or NULL */
	struct entity *shown;	  /* that, with any ethtool statistics */
	readings late;
};

struct device {
	struct task task;

	/* Fixed when it is made. */
	struct listing listing;
	uint32_t id;
	char *path;	       /* its folder in sysfs */
	uint64_t inode;	       /* of that folder in a live sysfs, or 0 */
	bool is_netdev;	       /* a physical netdev, as a device with one port */
	bool in_own_namespace; /* so that its netdevs can be asked */
	bool traffic_only, bytes_only, no_ethtool;
	VEC(struct device_port) ports; /* those that the filter admits */
	size_t fd_allowance;

	/* Set for each run, and then the reader's. */
	struct pass pass;
	bool describe_only;
	size_t held_fds;
	int64_t describe_again_ns;
	int64_t next_ns; /* nothing is due before this */
	bool ailing;	 /* its last calls were slow, or failed */

	bool listed;		/* the inventory's */
	bool answered;		/* the capture thread's: it has a finished run to collect */
	bool idle;		/* likewise: it was when the pass ended */
	bool has_burst_twin;	/* likewise */
	struct rtnl_task *rtnl; /* likewise; or NULL */
};

/* One run of the task. */
struct read_context {
	struct device *device;
	struct reader *reader;
	const struct pass *pass;
	int folder;
	bool tried_folder;
	int64_t slowest_ns; /* of its driver calls */
};

/* The device's folder, or -errno. After a rename or a reload its path may be another device's. */
int device_folder(struct read_context *read_context);

struct net_path {
	char text[PATH_MAX];
};

/* A netdev's file, in the sysfs that the device is in. */
struct net_path device_net_path(const struct device *device, const char *netdev, const char *file);

/* Likewise any path from the root of that sysfs. */
struct net_path device_root_path(const struct device *device, const char *file);

/* The real path of its parent if that is a PCI function, for the caller to free; or NULL. */
char *device_pci_path(const struct device *device);

void device_port_release(struct device *device, struct device_port *port);

/* In describe.c: find the port's identity and counters. Returns 0 or -errno. */
int describe_port(struct read_context *read_context, struct device_port *port);

/* Likewise, after a read: bring its facts, PORT_REFUSES_PMA and PORT_HAS_NO_PMA up to date. */
void describe_changes(struct device_port *port);

/* In read_counters.c and read_link.c: append what is due to port->readings. */
void read_traffic(struct read_context *read_context, struct device_port *port, bool with_slow);
void read_slow_counters(struct read_context *read_context, struct device_port *port);
void read_link(struct read_context *read_context, struct device_port *port);

/* In read_adapter.c, likewise; and the counters that it reads, by the names of their files. */

extern const char *const root_port_counters[2]; /* the second if the adapter is alone there */
void read_adapter(struct read_context *read_context, struct device_port *port);

/* In read_facts.c: state the facts that are due. */
void read_facts(struct read_context *read_context, struct device_port *port);

/* In bond.c. The list has no indexes, and is empty if the netdev is no bond. */
struct bond bond_list(const struct device *device, const struct netdev *netdev);
bool bond_has_same_members(const struct bond *a, const struct bond *b);
void read_bond(const struct device *device, struct device_port *port);

/* The parts of read_link that may take the rtnl lock. They return false if they failed. */
bool read_state(struct read_context *read_context, struct device_port *port);
bool read_rate(struct read_context *read_context, struct device_port *port);

/* 0 is unknown. */
void add_speed(struct device_port *port, uint64_t mbps, uint64_t lanes);

/* True if its traffic, or all its driver counters, failed when they were last read. */
bool counters_are_failing(const struct device_port *port);

/* Something has changed, so try again what has been failing. */
void device_port_retry(struct device_port *port);

/* Note the netdev that a port query gave, which is "" if there is none. */
void device_port_note_netdev(struct device_port *port, const char name[IF_NAMESIZE]);

/* A saved tree takes no lock. */
bool device_query_takes_rtnl(const struct device *device, unsigned int traits);
bool device_port_speed_takes_rtnl(const struct device *device, const struct device_port *port);

/* Append one reading. Without memory it is dropped, as if it had not been due. */
void device_port_add(struct device_port *port, uint32_t index, enum reading_status status,
		     uint64_t value, int64_t time_ns);

/* The same for a level. A negative value is unknown. */
void device_port_add_attr(struct device_port *port, enum attr attr, int64_t value);

/* NULL or "" makes it unknown. Without memory it stays as it was. */
void device_port_set_fact(struct device_port *port, enum fact fact, const char *text);

/* schedule_due, which also keeps port->slow_due_ns. */
bool device_port_due(struct device_port *port, const struct schedule *schedule, int64_t period_ns,
		     const struct pass *pass);

/* schedule_note, likewise. */
void device_port_note(struct device_port *port, struct schedule *schedule, int64_t period_ns,
		      const struct pass *pass, bool ok);
