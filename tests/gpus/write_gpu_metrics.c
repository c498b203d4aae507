/* write_gpu_metrics REVISION SECOND: a table in the kernel's own layout, with known values. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#include <kgd_pp_interface.h>

#define BEGIN(table, revision)                                                                     \
	memset(&(table), 0xff, sizeof(table));                                                     \
	(table).common_header = (struct metrics_table_header){ sizeof(table), 1, revision };       \
	(table).temperature_hotspot = 71;                                                          \
	(table).average_gfx_activity = 93;                                                         \
	(table).pcie_link_width = 8;                                                               \
	(table).pcie_link_speed = 160;                                                             \
	(table).firmware_timestamp = second * 100000000

#define FILL_MI300(table)                                                                          \
	(table).curr_socket_power = 640;                                                           \
	(table).current_gfxclk[0] = 2100;                                                          \
	(table).xgmi_link_width = 16;                                                              \
	(table).xgmi_link_speed = 32;                                                              \
	for (uint64_t link = 1; link < 8; link++) {                                                \
		(table).xgmi_write_data_acc[link] = second * link * 1000000;                       \
		(table).xgmi_read_data_acc[link] = second * link * 500000;                         \
	}

int main(int argc, char **argv)
{
	uint64_t second = strtoull(argv[2], NULL, 10);
	struct gpu_metrics_v1_3 three;
	struct gpu_metrics_v1_4 four;
	struct gpu_metrics_v1_5 five;

	BEGIN(three, 3);
	three.average_socket_power = 640;
	three.current_gfxclk = 2100;
	BEGIN(four, 4);
	FILL_MI300(four)
	BEGIN(five, 5);
	FILL_MI300(five)
	if (*argv[1] == '3')
		return !fwrite(&three, sizeof(three), 1, stdout);
	return *argv[1] == '4' ? !fwrite(&four, sizeof(four), 1, stdout)
			       : !fwrite(&five, sizeof(five), 1, stdout);
}
