#include "tui/settings_file.h"
#include "util/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "settings"
#define MOST_BYTES (1 << 20)
#define MOST_WARNINGS 5
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

#define PREAMBLE                                                                                   \
	"# rdmatop's screen. You may edit this: see SETTINGS in rdmatop(1).\n"                     \
	"# unit = bits or bytes\n"                                                                 \
	"# graphs = auto, rails or port\n"                                                         \
	"# theme = default, dark, light or colorblind\n"                                           \
	"# ports.columns = label, tx_gbps, rx_gbps, counter:out_of_buffer\n"                       \
	"# ports.sort = -tx_gbps\n"

struct path {
	char text[PATH_MAX];
};

/* Its parts point into the text. */
struct line {
	const char *start, *value, *value_end, *next;
	int key; /* or -1 */
	bool is_blank;
};

static struct path path_of(const struct settings_file *file, const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/" FILE_NAME "%.32s", file->folder, suffix);
	return path;
}

static const char *trimmed_end(const char *start, const char *end)
{
	while (end > start && strchr(BLANKS, end[-1]))
		end--;
	return end;
}

static struct line line_at(const char *start)
{
	const char *name = start + strspn(start, BLANKS), *end = name + strcspn(name, "#\r\n");
	const char *equals = memchr(name, '=', end - name), *next = end + strcspn(end, "\r\n");
	struct line line = { start, .next = next + (text_after(next, "\r\n") ? 2 : *next != '\0'),
			     .key = -1, .is_blank = name == end };
	size_t length;

	if (!equals)
		return line;
	length = trimmed_end(name, equals) - name;
	for (int key = 0; key < SETTINGS_KEY_COUNT; key++)
		if (strlen(settings_key_name(key).text) == length &&
		    !strncasecmp(settings_key_name(key).text, name, length))
			line.key = key;
	line.value_end = trimmed_end(equals + 1, end);
	line.value = MIN(equals + 1 + strspn(equals + 1, BLANKS), line.value_end);
	return line;
}

static const char *first_line(const char *text)
{
	return text_after(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}

static int read_file(const char *path, struct buffer *text, struct stat *status,
		     struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	int err = fd < 0 || fstat(fd, status) ? error_system(error, -errno, "%s", path) : 0;
	char bytes[4096];

	if (!err && (!S_ISREG(status->st_mode) || status->st_size > MOST_BYTES))
		err = error_set(error, -EINVAL, "%s: it is no plain file of at most 1 MiB", path);
	for (ssize_t length; !err && (length = read(fd, bytes, sizeof(bytes)));) {
		if (length < 0)
			err = error_system(error, -errno, "%s", path);
		else if (memchr(bytes, '\0', length))
			err = error_set(error, -EINVAL,
					"%s: it is UTF-16, or no text: save it as UTF-8", path);
		else
			buffer_add(text, bytes, length);
	}
	if (fd >= 0)
		close(fd);
	return err;
}

static int check_names(struct settings *settings, int key, column_check *has_column,
		       struct error *error)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		struct choice *choice = &settings->choices[table];
		const char *unknown = NULL;

		if (key == settings_columns_key(table))
			vec_each (name, &choice->columns)
				unknown = has_column(table, *name) ? unknown : *name;
		if (key == settings_columns_key(table) + 1 && *choice->sort &&
		    !has_column(table, choice->sort)) {
			unknown = choice->sort;
			choice->downward = false; /* or it would reverse the usual order */
		}
		if (unknown)
			return error_set(error, -EINVAL, "there is no column '%s'", unknown);
	}
	return 0;
}

static int take_line(struct settings *settings, const struct line *line, column_check *has_column,
		     struct error *error)
{
	size_t length = line->value_end - line->value;
	bool is_quoted;
	char *value;
	int err;

	if (line->key < 0)
		return error_set(error, -EINVAL,
				 line->value ? "there is no such setting" : "write NAME = VALUE");
	is_quoted =
		length > 1 && strchr("\"'", *line->value) && line->value_end[-1] == *line->value;
	value = allocated(strndup(line->value + is_quoted, length - (is_quoted ? 2 : 0)));
	err = settings_parse(settings, line->key, value, error);
	free(value);
	return err ? err : check_names(settings, line->key, has_column, error);
}

static void find_folder(struct settings_file *file)
{
	const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	bool has_base = base && *base == '/';

	if ((!has_base && !(home && *home == '/')) ||
	    (size_t)snprintf(file->folder, sizeof(file->folder), "%s%s/rdmatop",
			     has_base ? base : home,
			     has_base ? "" : "/.config") >= sizeof(file->folder))
		*file->folder = '\0';
}

void settings_file_load(struct settings_file *file, struct settings *settings,
			column_check *has_column, strings *warnings)
{
	struct buffer text = { 0 };
	struct error why, warning;
	struct stat status;
	struct path path;
	int err, number = 1;

	find_folder(file);
	path = path_of(file, "");
	err = *file->folder ? read_file(path.text, &text, &status, &why) : -ENOENT;
	if (err && err != -ENOENT && err != -ENOTDIR)
		strings_add(warnings, why.text);
	for (const char *at = first_line(buffer_string(&text)); !err && *at; number++) {
		struct line line = line_at(at);

		if (!line.is_blank && take_line(settings, &line, has_column, &why) &&
		    warnings->count < MOST_WARNINGS) {
			error_set(&warning, 0, "%s, line %d: %s", path.text, number, why.text);
			strings_add(warnings, warning.text);
		}
		at = line.next;
	}
	buffer_free(&text);
	settings_file_accept(file, settings);
}

void settings_file_accept(struct settings_file *file, const struct settings *settings)
{
	for (int key = 0; key < SETTINGS_KEY_COUNT; key++) {
		buffer_clear(&file->known[key]);
		settings_put(settings, key, &file->known[key]);
	}
}

/* A bit for each key. */
static uint64_t changed_keys(struct settings_file *file, const struct settings *settings)
{
	struct buffer value = { 0 };
	uint64_t keys = 0;

	for (int key = 0; key < SETTINGS_KEY_COUNT; key++) {
		buffer_clear(&value);
		settings_put(settings, key, &value);
		if (strcmp(buffer_string(&value), buffer_string(&file->known[key])) != 0)
			keys |= UINT64_C(1) << key;
	}
	buffer_free(&value);
	return keys & ~file->unsaved;
}

static void rewrite(const char *text, const struct settings *settings, uint64_t keys,
		    struct buffer *out)
{
	const char *line_end = strstr(text, "\r\n") ? "\r\n" : "\n", *at = first_line(text);
	bool is_ended = !*at || strchr("\r\n", strchr(at, '\0')[-1]);
	uint64_t absent = keys;

	buffer_add(out, text, at - text);
	while (*at) {
		struct line line = line_at(at);

		if (line.key >= 0 && (keys >> line.key & 1)) {
			buffer_add(out, at, line.value - at);
			buffer_text(out, line.value == line.value_end ? " " : "");
			settings_put(settings, line.key, out);
			at = line.value_end;
			absent &= ~(UINT64_C(1) << line.key);
		}
		buffer_add(out, at, line.next - at);
		at = line.next;
	}
	buffer_text(out, absent && !is_ended ? line_end : "");
	for (int key = 0; key < SETTINGS_KEY_COUNT; key++) {
		if (!(absent >> key & 1))
			continue;
		buffer_printf(out, "%s = ", settings_key_name(key).text);
		settings_put(settings, key, out);
		buffer_text(out, line_end);
	}
}

static int replace(const char *path, const struct buffer *text, mode_t mode)
{
	char temporary[PATH_MAX + 8];
	int fd, err;

	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = buffer_write(text, fd, NULL);
	if (!err && (fchmod(fd, mode) || fdatasync(fd)))
		err = -errno;
	if ((close(fd) && !err) || (!err && rename(temporary, path)))
		err = -errno;
	if (err)
		unlink(temporary);
	return err;
}

static int merge(const char *path, const struct settings *settings, uint64_t keys,
		 struct error *error)
{
	struct buffer before = { 0 }, after = { 0 };
	struct stat status = { .st_mode = 0600 };
	int err = read_file(path, &before, &status, error);
	/* A link stays one, as those who keep their settings in git have. */
	char *real = err ? NULL : realpath(path, NULL);

	if (!err && !(status.st_mode & S_IWUSR))
		err = error_set(error, -EACCES, "%s is read-only", path);
	if (err == -ENOENT && !lstat(path, &status))
		err = error_set(error, -ELOOP, "%s is a link to nothing", path);
	if (!err || err == -ENOENT) {
		rewrite(err ? PREAMBLE : buffer_string(&before), settings, keys, &after);
		err = error_system(error,
				   replace(real ? real : path, &after, status.st_mode & 0777), "%s",
				   path);
	}
	free(real);
	buffer_free(&before);
	buffer_free(&after);
	return err;
}

/* Under sudo the home may be another user's, who could not replace what root had left there. */
/* NOLINTNEXTLINE(misc-no-recursion): each level shortens the path. */
static int make_folder(char *path, struct error *error)
{
	char *slash = strrchr(path, '/');
	struct stat status;
	int err = 0;

	if (!stat(path, &status))
		return geteuid() || !status.st_uid
			       ? 0
			       : error_set(error, -EPERM, "%s is another user's", path);
	if (errno == ENOENT && slash > path) {
		*slash = '\0';
		err = make_folder(path, error);
		*slash = '/';
	}
	if (!err && mkdir(path, 0700) && errno != EEXIST)
		err = error_system(error, -errno, "%s", path);
	return err;
}

int settings_file_save(struct settings_file *file, const struct settings *settings,
		       struct error *error)
{
	struct flock whole = { .l_type = F_WRLCK };
	uint64_t keys = changed_keys(file, settings);
	int lock, err;

	if (!keys)
		return 0;
	err = *file->folder ? make_folder(file->folder, error)
			    : error_set(error, -ENOENT, "neither XDG_CONFIG_HOME nor HOME is set");
	if (err)
		return err;
	/* Some network file systems have no locks. The file is whole even so. */
	lock = open(path_of(file, ".lock").text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (lock >= 0 && fcntl(lock, F_SETLK, &whole) && (errno == EAGAIN || errno == EACCES))
		err = error_set(error, -EAGAIN, "another process holds %s",
				path_of(file, ".lock").text);
	else
		err = merge(path_of(file, "").text, settings, keys, error);
	if (lock >= 0)
		close(lock);
	if (!err)
		settings_file_accept(file, settings);
	return err;
}

void settings_file_free(struct settings_file *file)
{
	array_each (value, file->known)
		buffer_free(value);
}
