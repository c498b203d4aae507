/* For LD_PRELOAD: counts allocations in the file that $ALLOCATIONS names, where they can be
 * watched. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's own. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_long early, *counter = &early;

__attribute__((constructor)) static void map_counter(void)
{
	const char *path = getenv("ALLOCATIONS");
	void *mapped = mmap(NULL, sizeof(*counter), PROT_READ | PROT_WRITE, MAP_SHARED,
			    path ? open(path, O_RDWR) : -1, 0);

	if (mapped == MAP_FAILED)
		abort();
	counter = mapped;
}

void *malloc(size_t size)
{
	++*counter;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	++*counter;
	return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	++*counter;
	return __libc_realloc(old, size);
}
