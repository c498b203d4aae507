#include "record/write/folder.h"
#include "record/format/origin.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct kept_segment {
	struct segment segment;
	struct segment_origin origin;
	uint64_t bytes;
	bool is_own; /* Its host is being recorded. Only such segments are counted and removed. */
};

struct folder {
	struct folder_config config;
	int dir, lock;
	VEC(struct kept_segment) kept; /* Oldest first. An open segment is the last. */
	uint64_t own_bytes, number;
	struct lineage recorded;      /* The hosts that have been written so far. */
	struct segment_origin origin; /* That of the text that was last written. */
	uint64_t segments_made;
	bool is_disk_full; /* The last write failed for lack of room. */
	bool has_warned;

	bool has_begun; /* A segment is open. Its file is made with its first text. */
	int fd;		/* The descriptor under file. */
	gzFile file;
};

static bool has_limit(const struct folder *folder)
{
	return folder->config.keep.bytes || folder->config.keep.age_ns;
}

static struct kept_segment *newest(const struct folder *folder)
{
	return &folder->kept.items[folder->kept.count - 1];
}

static int make_folders(const char *path)
{
	char *copy = allocated(strdup(path));
	int err = 0;

	for (char *slash = copy; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(copy, 0777) && errno != EEXIST && !err)
			err = -errno;
		*slash = '/';
	}
	free(copy);
	return err;
}

/* A segment that cannot be opened, or that someone has unpacked, is left alone. */
static void note_segment(struct folder *folder, struct segment segment)
{
	int fd = segment.is_plain ? -1
				  : openat(folder->dir, segment_name(segment).text,
					   O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode))
		vec_push(&folder->kept,
			 (struct kept_segment){ segment,
						origin_read(allocated(gzdopen(fd, "rb")), NULL),
						status.st_size });
	else if (fd >= 0)
		close(fd);
}

static int list_segments(struct folder *folder)
{
	segments found = { 0 };
	int err = segments_list(&found, folder->config.path);

	folder->kept.count = folder->own_bytes = 0;
	vec_each (each, &found) {
		folder->number = MAX(folder->number, each->number);
		if (has_limit(folder))
			note_segment(folder, *each);
	}
	vec_free(&found);
	return err;
}

static void let_go(struct folder *folder)
{
	if (folder->dir >= 0)
		close(folder->dir);
	if (folder->lock >= 0)
		close(folder->lock);
	folder->dir = folder->lock = -1;
}

/* Unlike flock, this kind of lock reaches across the nodes of a parallel file system. */
static int take_hold(struct folder *folder)
{
	struct flock whole = { .l_type = F_WRLCK };
	int err = make_folders(folder->config.path);

	let_go(folder);
	folder->dir = open(folder->config.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->dir < 0)
		return err ? err : -errno;
	folder->lock = openat(folder->dir, FOLDER_LOCK_NAME,
			      O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
	if (folder->lock < 0)
		return -errno;
	if (fcntl(folder->lock, F_OFD_SETLK, &whole) && (errno == EAGAIN || errno == EACCES)) {
		let_go(folder);
		return -EBUSY;
	}
	return list_segments(folder);
}

static bool has_hold(const struct folder *folder)
{
	struct stat own, named;

	return !fstat(folder->lock, &own) && own.st_nlink && !fstat(folder->dir, &own) &&
	       !stat(folder->config.path, &named) && own.st_ino == named.st_ino &&
	       own.st_dev == named.st_dev;
}

int folder_open(struct folder **out, const struct folder_config *config, struct error *error)
{
	struct folder *folder = allocated(malloc(sizeof(*folder)));
	const char *path = config->path;
	int err;

	*folder = (struct folder){ *config, -1, -1 };
	err = take_hold(folder);
	if (!err && faccessat(folder->dir, ".", W_OK, AT_EACCESS))
		err = -errno;
	if (!err) {
		*out = folder;
		return 0;
	}
	folder_close(folder);
	if (err == -EBUSY)
		return error_set(error, err,
				 "%s is being written by another rdmatop: give each its own "
				 "folder, as with %%h",
				 path);
	return error_system(error, err, "cannot record in %s", path);
}

static void note_hosts(struct folder *folder, const char *text, size_t length)
{
	for (const char *end; (end = memchr(text, '\n', length)); text = end + 1) {
		if (origin_take_line(&folder->origin, text, end - text, NULL))
			lineage_add(&folder->recorded, folder->origin.host);
		length -= end + 1 - text;
	}
}

/* A segment that names no host has nothing that could be read, so any recorder may remove it. */
static void claim_segments(struct folder *folder)
{
	folder->own_bytes = folder->recorded.foreign_run = 0;
	for (size_t i = folder->kept.count; i--;) {
		struct kept_segment *kept = &folder->kept.items[i];

		kept->is_own |=
			!kept->origin.host || lineage_owns(&folder->recorded, &kept->origin);
		folder->own_bytes += kept->is_own ? kept->bytes : 0;
	}
}

/* Remove this many of its own oldest segments, and more while they are past the size. */
static void remove_oldest(struct folder *folder, size_t count)
{
	struct keep keep = folder->config.keep;
	uint64_t most_bytes = keep.bytes ? keep.bytes - keep_segment_bytes(keep) / 2 : UINT64_MAX;
	size_t left = 0;

	if (!count && folder->own_bytes <= most_bytes)
		return;
	vec_each (kept, &folder->kept) {
		if (!kept->is_own || kept == newest(folder) ||
		    (!count && folder->own_bytes <= most_bytes)) {
			folder->kept.items[left++] = *kept;
			continue;
		}
		unlinkat(folder->dir, segment_name(kept->segment).text, 0);
		folder->own_bytes -= kept->bytes;
		count -= count > 0;
	}
	folder->kept.count = left;
}

/* Room is made before a segment is, since the disk may be full. */
static void make_room(struct folder *folder)
{
	VEC(int64_t) began_ns = { 0 };

	claim_segments(folder);
	vec_each (kept, &folder->kept)
		if (kept->is_own)
			vec_push(&began_ns, kept->segment.wall_ns);
	/* Nothing new is written to a full disk, so only the clock shows that time passes. */
	remove_oldest(folder,
		      keep_count_expired(folder->config.keep, began_ns.items, began_ns.count,
					 folder->config.interval_ns, folder->is_disk_full));
	vec_free(&began_ns);
}

static void warn_of_other_hosts(struct folder *folder)
{
	struct error news;
	double bytes = 0;

	claim_segments(folder);
	vec_each (kept, &folder->kept)
		bytes += kept->is_own ? 0 : (double)kept->bytes;
	if (!bytes || folder->has_warned)
		return;
	folder->has_warned = true;
	error_set(&news, 0,
		  "%s also holds %s that was recorded under other hosts' names, which --keep "
		  "neither counts nor removes",
		  folder->config.path, units_bytes(bytes).text);
	folder->config.warn(news.text);
}

int gzip_write(gzFile file, const char *text, size_t length)
{
	errno = EIO;
	return gzfwrite(text, 1, length, file) && !gzflush(file, Z_SYNC_FLUSH) ? 0 : -errno;
}

int gzip_close(gzFile file)
{
	errno = EIO;
	return gzclose(file) ? -errno : 0;
}

static void set_newest_bytes(struct folder *folder, uint64_t bytes)
{
	folder->own_bytes += bytes - newest(folder)->bytes;
	newest(folder)->bytes = bytes;
}

static int end_segment(struct folder *folder)
{
	bool has_file = folder->file;
	int err = has_file ? gzip_close(folder->file) : 0;
	struct segment_name name;
	struct stat file;

	if (!folder->has_begun)
		return 0;
	folder->file = NULL;
	folder->has_begun = false;
	name = segment_name(newest(folder)->segment);
	/* Its first write failed, so it holds no frame. */
	if (!newest(folder)->bytes) {
		if (has_file)
			unlinkat(folder->dir, name.text, 0);
		folder->kept.count--;
	} else if (!fstatat(folder->dir, name.text, &file, 0)) {
		set_newest_bytes(folder, file.st_size);
	}
	return err;
}

int folder_begin_segment(struct folder *folder, int64_t wall_ns)
{
	struct segment segment = { 0, MAX(wall_ns, 0) / NS_PER_S * NS_PER_S };
	int err = end_segment(folder);

	if (!err && !has_hold(folder))
		err = take_hold(folder);
	if (err)
		return err;
	segment.number = ++folder->number;
	vec_push(&folder->kept, (struct kept_segment){ segment, .is_own = true });
	folder->has_begun = true;
	return 0;
}

static int make_file(struct folder *folder)
{
	if (has_limit(folder))
		make_room(folder);
	/* By the second segment, each host has been heard of and has its final name. */
	if (++folder->segments_made == 2)
		warn_of_other_hosts(folder);
	folder->fd = openat(folder->dir, segment_name(newest(folder)->segment).text,
			    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (folder->fd < 0)
		return -errno;
	/* Among digits, matches are mostly chance: f drops short ones; level 5 searches less. */
	folder->file = allocated(gzdopen(folder->fd, "wb5f"));
	return 0;
}

int folder_write(struct folder *folder, const char *text, size_t length)
{
	struct stat file;
	int err;

	if (!folder->has_begun || !length)
		return 0;
	if (has_limit(folder))
		note_hosts(folder, text, length);
	err = folder->file ? 0 : make_file(folder);
	if (!err)
		err = gzip_write(folder->file, text, length);
	if (!err && !fstat(folder->fd, &file) && !file.st_nlink)
		err = -ENOENT;
	folder->is_disk_full = err == -ENOSPC || err == -EDQUOT;
	if (err) {
		end_segment(folder);
		return err;
	}
	set_newest_bytes(folder, MAX(gzoffset(folder->file), 1));
	remove_oldest(folder, 0);
	return 0;
}

bool folder_segment_is_full(const struct folder *folder)
{
	return folder->config.keep.bytes && folder->file &&
	       newest(folder)->bytes >= keep_segment_bytes(folder->config.keep);
}

int folder_close(struct folder *folder)
{
	int err;

	if (!folder)
		return 0;
	err = end_segment(folder);
	if (folder->segments_made)
		warn_of_other_hosts(folder);
	let_go(folder);
	vec_free(&folder->kept);
	vec_free(&folder->recorded.hosts);
	free(folder);
	return err;
}
