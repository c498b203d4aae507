/* A mutation that libFuzzer lacks: a number in a text becomes one at the edge of some range. */
#include "fuzz.h"

#include <ctype.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed);

/* A recording quotes its integers from 2^53 on. */
static const char *const extremes[] = { "0",
					"-1",
					"65536",
					"2147483647",
					"4294967295",
					"9007199254740991",
					"9223372036854775807",
					"-9223372036854775808",
					"18446744073709551615",
					"\"4611686018427387903\"",
					"\"9223372036854775807\"",
					"\"18446744073709551615\"" };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed)
{
	const char *extreme = extremes[rand_r(&seed) % ARRAY_SIZE(extremes)];
	size_t length = strlen(extreme), start = rand_r(&seed) % (size + 1), end;

	while (start < size && !isdigit(data[start]))
		start++;
	for (end = start; end < size && isdigit(data[end]);)
		end++;
	while (start && isdigit(data[start - 1]))
		start--;
	if (rand_r(&seed) % 2 || start == end || size - (end - start) + length > most)
		return LLVMFuzzerMutate(data, size, most);
	memmove(data + start + length, data + end, size - end);
	for (size_t i = 0; i < length; i++)
		data[start + i] = extreme[i];
	return size - (end - start) + length;
}
