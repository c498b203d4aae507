#include "record/read/catalog.h"
#include "record/format/decoder.h"
#include "util/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SNIFFED_BYTES 4096
#define COPIED_BYTES 65536

/* A folder's time may be too coarse to show a second change that comes soon after. */
#define LISTINGS_A_CHANGE 3

void recording_free(struct recording *recording)
{

	vec_free(&recording->segments);
	vec_free(&recording->stretches);
	free(recording->name);
	free(recording->path);
	free(recording->host);
	free(recording->problem);
	if (recording->fd >= 0)
		close(recording->fd);
}

void catalog_free(struct catalog *catalog)
{
	vec_each (recording, &catalog->all)
		recording_free(recording);
	vec_free(&catalog->all);
	strings_free(&catalog->empty);
	if (catalog->has_copy)
		recording_free(&catalog->copy);
	catalog->has_copy = false;
}

void recording_set_name(struct recording *recording, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", recording->fd);
	recording->name = allocated(strdup(name));
	recording->path = allocated(strdup(recording->fd >= 0 ? path : name));
}

/* It takes the fd in any case. */
static int add(struct catalog *catalog, const char *name, struct recording recording,
	       struct error *error)
{
	catalog->parts++;
	recording_set_name(&recording, name);
	if (catalog->all.count < CATALOG_MOST_RECORDINGS)
		return vec_push(&catalog->all, recording);
	recording_free(&recording);
	return error_set(error, -E2BIG, "%s is past a limit: there are more than %d recordings",
			 name, CATALOG_MOST_RECORDINGS);
}

/* The segments of one folder are one recording, also where they are named one by one. */
static int add_segment(struct catalog *catalog, const char *folder, struct segment segment,
		       bool may_grow, struct error *error)
{
	size_t at = catalog->all.count;
	int err = 0;

	while (at && !(catalog->all.items[at - 1].segments.count &&
		       !strcmp(catalog->all.items[at - 1].path, folder)))
		at--;
	if (!at) {
		err = add(catalog, folder, (struct recording){ .fd = -1 }, error);
		at = catalog->all.count;
	}
	if (err)
		return err;
	catalog->all.items[at - 1].may_grow |= may_grow;
	catalog->parts++;
	segments_add(&catalog->all.items[at - 1].segments, segment);
	return 0;
}

bool catalog_looks_like_recording(const char *path)
{
	char start[SNIFFED_BYTES];
	gzFile file = gzopen(path, "rbe");
	int length = file ? gzread(file, start, sizeof(start)) : -1;

	if (file)
		gzclose(file);
	return (length > 0 && memmem(start, length, RECORDING_MARK, strlen(RECORDING_MARK))) ||
	       (length && (!fnmatch("*.rec", path, 0) || !fnmatch("*.rec.gz", path, 0)));
}

static int is_visible(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

/* folder ends with a slash. The folders in it are added to *inner, if that is given. */
static int add_folder(struct catalog *catalog, const char *folder, strings *inner,
		      struct error *error)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort);
	int err = count < 0 ? error_system(error, -errno, "cannot open %s", folder) : 0;

	for (int i = 0; i < count; i++) {
		char path[PATH_MAX + NAME_MAX + 2];
		int length = snprintf(path, sizeof(path), "%s%s/", folder, entries[i]->d_name);
		struct segment segment;
		struct stat file = { .st_mode = 0 };

		if (!err && entries[i]->d_type == DT_REG &&
		    segment_parse(entries[i]->d_name, &segment)) {
			err = add_segment(catalog, folder, segment, true, error);
		} else if (!err && !stat(path, &file)) {
			if (inner)
				strings_add(inner, path);
		} else if (!err && length < (int)sizeof(path)) {
			path[length - 1] = '\0';
			if (!stat(path, &file) && S_ISREG(file.st_mode) &&
			    segment_parse(entries[i]->d_name, &segment))
				err = add_segment(catalog, folder, segment, true, error);
			else if (S_ISREG(file.st_mode) && catalog_looks_like_recording(path))
				err = add(catalog, path, (struct recording){ .fd = -1 }, error);
		}
		free(entries[i]);
	}
	free(entries);
	return err;
}

/* A recorder that has only just begun, or whose disk is full, has left its lock and no segment. */
static bool has_lock(const char *folder)
{
	char path[PATH_MAX + NAME_MAX + sizeof(FOLDER_LOCK_NAME) + 2];

	snprintf(path, sizeof(path), "%s" FOLDER_LOCK_NAME, folder);
	return !access(path, F_OK);
}

/* A job's other folders may lie beside those of its hosts, and a disk's root has lost+found. */
static int add_inner_folder(struct catalog *catalog, const char *folder, struct error *error)
{
	size_t before = catalog->parts;
	bool is_readable = !access(folder, R_OK | X_OK);
	int err = is_readable ? add_folder(catalog, folder, NULL, error) : 0;

	if (catalog->parts == before &&
	    (is_readable ? has_lock(folder) : fnmatch("*/lost+found/", folder, 0)))
		strings_add(&catalog->empty, folder);
	return err;
}

/* With the folders in it, as each host may have its own. */
static int add_tree(struct catalog *catalog, const char *path, struct error *error)
{
	size_t before = catalog->parts;
	struct buffer folder = { 0 };
	strings inner = { 0 };
	int err;

	buffer_printf(&folder, "%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
	err = add_folder(catalog, buffer_string(&folder), &inner, error);
	vec_each (each, &inner)
		if (!err)
			err = add_inner_folder(catalog, *each, error);
	if (!err && catalog->parts == before) {
		strings_add(&catalog->empty, buffer_string(&folder));
		if (!has_lock(buffer_string(&folder)))
			err = error_set(error, -ENODATA,
					"%s holds no recording: make one with --record", path);
	}
	strings_free(&inner);
	buffer_free(&folder);
	return err;
}

int catalog_add(struct catalog *catalog, const char *path, struct error *error)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	struct recording recording = { .fd = fd };
	char folder[PATH_MAX];
	struct segment segment;
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return error_system(error, -errno, "cannot open %s", path);
	/* Another user may have opened stdin for us. */
	recording.is_stream = !S_ISREG(file.st_mode) || (is_stdin && access("/dev/stdin", R_OK));
	recording.start = recording.is_stream ? 0 : lseek(fd, 0, SEEK_CUR);
	if (is_stdin || (recording.is_stream && !S_ISDIR(file.st_mode)))
		return add(catalog, is_stdin ? "stdin" : path, recording, error);
	close(fd);
	if (S_ISDIR(file.st_mode))
		return add_tree(catalog, path, error);
	snprintf(folder, sizeof(folder), "%.*s", (int)(name - path), path);
	if (segment_parse(name, &segment))
		return add_segment(catalog, folder, segment, false, error);
	recording.fd = -1;
	return add(catalog, path, recording, error);
}

int catalog_open_temporary(const char *name, struct error *error)
{
	const char *chosen = getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : P_tmpdir;
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/rdmatop-XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return error_system(error, -errno, "cannot keep %s in %s", name, folder);
	unlink(path);
	return fd;
}

int catalog_add_spool(struct catalog *catalog, const char *name, struct error *error)
{
	int fd = catalog_open_temporary(name, error);

	return fd < 0 ? fd : add(catalog, name, (struct recording){ .fd = fd }, error);
}

static int copy_stream(int from, int to, bool (*give_up)(void))
{
	char bytes[COPIED_BYTES];
	ssize_t length = 1;
	int err = 0;

	while (!err && length) {
		poll(&(struct pollfd){ from, POLLIN, 0 }, 1, -1);
		if (give_up())
			return -EINTR;
		length = read(from, bytes, sizeof(bytes));
		if (length < 0)
			err = errno == EINTR || errno == EAGAIN ? 0 : -errno;
		else
			err = buffer_write(&(struct buffer){ { bytes, length } }, to, NULL);
	}
	return err;
}

int catalog_spool_streams(struct catalog *catalog, bool (*give_up)(void), struct error *error)
{
	vec_each (recording, &catalog->all) {
		int err, fd = recording->is_stream ? catalog_open_temporary(recording->name, error)
						   : 0;

		if (fd < 0)
			return fd;
		if (!recording->is_stream)
			continue;
		err = copy_stream(recording->fd, fd, give_up);
		/* Its path goes by the number. */
		if (!err && dup3(fd, recording->fd, O_CLOEXEC) < 0)
			err = -errno;
		close(fd);
		if (err)
			return error_system(error, err, "cannot keep %s in a temporary file",
					    recording->name);
		recording->is_stream = false;
	}
	return 0;
}

gzFile recording_open(const struct recording *recording, size_t segment, off_t *size)
{
	char path[PATH_MAX + sizeof(struct segment_name)];
	struct stat status;
	int fd;

	snprintf(path, sizeof(path), "%s%s", recording->path,
		 recording->segments.count && !recording->is_copy
			 ? segment_name(recording->segments.items[segment]).text
			 : "");
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	if (size)
		*size = fstat(fd, &status) ? 0 : status.st_size;
	lseek(fd, recording->is_copy ? recording->segments.items[segment].offset : recording->start,
	      SEEK_SET);
	return allocated(gzdopen(fd, "rb"));
}

/* Skim segments from this one on, in a direction, until one has a frame. */
static void skim_from(struct skim *all, const struct recording *recording, size_t at, int direction,
		      const atomic_bool *stop)
{
	struct skim own = SKIM_START;

	for (; at < recording->segments.count && !own.span.to_ns; at += direction)
		skim_add(&own, recording_open(recording, at, NULL), stop);
	all->span = period_union(all->span, own.span);
}

/* of_file may be NULL. */
static struct skim skim_recording(const struct recording *recording, stretches *of_file,
				  const atomic_bool *stop)
{
	const struct segment *list = recording->segments.items;
	struct skim skim = SKIM_START;
	size_t earliest = 0, latest = 0;

	if (!recording->path || recording->is_stream)
		return skim;
	if (!recording->segments.count) {
		skim.stretches = of_file;
		skim_add(&skim, recording_open(recording, 0, NULL), stop);
		return skim;
	}
	for (size_t i = 0; i < recording->segments.count; i++) {
		earliest = list[i].wall_ns < list[earliest].wall_ns ? i : earliest;
		latest = list[i].wall_ns >= list[latest].wall_ns ? i : latest;
	}
	skim_from(&skim, recording, earliest, 1, stop);
	skim_from(&skim, recording, latest, -1, stop);
	return skim;
}

void catalog_probe(struct catalog *catalog)
{
	if (catalog->is_probed)
		return;
	catalog->is_probed = true;
	catalog->span = NO_TIME;
	vec_each (recording, &catalog->all) {
		struct skim skim = skim_recording(recording, &recording->stretches, NULL);

		recording->is_joined = skim.headers > 1;
		recording->steps_back = skim.steps_back;
		recording->span = skim.span;
		catalog->span = period_union(catalog->span, skim.span);
	}
}

struct period catalog_span(const struct catalog *catalog, const atomic_bool *stop)
{
	struct period span = catalog->is_probed ? catalog->span : NO_TIME;

	vec_each (recording, &catalog->all)
		if (!catalog->is_probed)
			span = period_union(span, skim_recording(recording, NULL, stop).span);
	return span;
}

bool catalog_may_grow(const struct catalog *catalog)
{
	vec_each (recording, &catalog->all)
		if (recording->may_grow)
			return !catalog_has_stream(catalog);
	return false;
}

static void list_again(struct recording *recording)
{
	segments found = { 0 }, *known = &recording->segments;
	uint64_t last = known->items[known->count - 1].number;

	segments_list(&found, recording->path);

	vec_each (segment, &found)
		if (segment->number > last)
			vec_push(known, *segment);
	while (found.count && recording->removed + 1 < known->count &&
	       known->items[recording->removed].number < found.items->number)
		recording->removed++;
	vec_free(&found);
}

void catalog_refresh(struct catalog *catalog)
{
	vec_each (recording, &catalog->all) {
		struct stat folder;

		if (!recording->may_grow || stat(recording->path, &folder))
			continue;
		if (folder.st_mtim.tv_sec != recording->modified.tv_sec ||
		    folder.st_mtim.tv_nsec != recording->modified.tv_nsec)
			recording->listings_due = LISTINGS_A_CHANGE;
		recording->modified = folder.st_mtim;
		if (!recording->listings_due)
			continue;
		recording->listings_due--;
		list_again(recording);
	}
}

int64_t catalog_removed_until(const struct catalog *catalog)
{
	int64_t until_ns = NEVER;

	vec_each (recording, &catalog->all) {
		if (!recording->removed)
			return 0;
		for (size_t i = recording->removed; i < recording->segments.count; i++)
			until_ns = MIN(until_ns, recording->segments.items[i].wall_ns);
	}
	return until_ns == NEVER ? 0 : until_ns;
}

bool catalog_has_path(const struct catalog *catalog, const char *path)
{
	struct stat asked, own;

	if (stat(path, &asked) || S_ISCHR(asked.st_mode))
		return false;
	vec_each (recording, &catalog->all)
		if (recording->path && !stat(*recording->path ? recording->path : ".", &own) &&
		    own.st_dev == asked.st_dev && own.st_ino == asked.st_ino)
			return true;
	return false;
}

bool catalog_has_stream(const struct catalog *catalog)
{
	vec_each (recording, &catalog->all)
		if (recording->is_stream)
			return true;
	return false;
}
