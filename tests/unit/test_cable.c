/* The parsers of what is said about cables: plans, lldpcli's output, name maps and optics. */
#include "cable/cabling_plan.h"
#include "cable/lldp.h"
#include "check.h"
#include "fabric/text_file.h"
#include "source/linux/optics.h"
#include "util/text.h"

#define BYTES(text) text, sizeof(text) - 1

static int parse(struct cabling_plan *plan, const char *bytes, size_t length, struct error *error)
{
	struct buffer text = { 0 };
	int err;

	buffer_add(&text, bytes, length);
	err = text_file_normalize(&text, error);
	if (!err)
		err = cabling_plan_parse(plan, buffer_string(&text), NULL, error);
	buffer_free(&text);
	return err;
}

static void a_plan_means_the_same_however_it_was_saved(void **state)
{
	static const struct {
		const char *bytes;
		size_t length;
	} files[] = {
		{ BYTES("host,device,switch,port\ngpu11,mlx5_3,leaf03,17\n") },
		{ BYTES("gpu11,mlx5_3,leaf03,17") },
		{ BYTES("\xef\xbb\xbfHost,Device,Switch,Port\r\n,,,\r\nGPU11.example.com , "
			"mlx5_3/1,leaf03,17.0\r\n") },
		{ BYTES("host,device,switch,port\rgpu11,mlx5_3,leaf03\xc2\xa0,17\r") },
		{ BYTES("sep=;\nRack 12;;;;\nSwitch;Switch Port;Note;Host;HCA\nleaf03;17;\"3 m; "
			"\"\"new\"\"\ncopper\";gpu11;mlx5_3\n") },
		{ BYTES("# rack "
			"12\n\"host\"\t\"device\"\t\"port\"\t\"switch\"\t\"port\"\ngpu11\tmlx5_"
			"3\t1\tleaf03\t17\n") },
		{ BYTES("host,device,switch,port\ngpu11,mlx5_2,leaf02,17\n,mlx5_3,MF0;leaf03:"
			"MQM9700/U1,17\n,mlx5_4,,\n"
			"host,device,switch,port\ngpu11,mlx5_3,leaf03,17\n") },
		{ BYTES("\xff\xfeg\0p\0u\0001\0001\0\t\0m\0l\0x\0005\0_"
			"\0003\0\t\0l\0e\0a\0f\0000\0003\0\t\0001\0007\0\r\0\n\0") },
		{ BYTES("switchguid=0x2c90300a1b2c3(2c90300a1b2c3)\r\n"
			"Switch\t65 \"S-0002c90300a1b2c3\"\t\t# \"MF0;leaf03:MQM9700/U1\" enhanced "
			"port 0 lid 4 lmc 0\r\n"
			"[17][ext 3]\t\"H-0002c90300d4e5f6\"[1](2c90300d4e5f7) \t\t# \"gpu11 "
			"mlx5_3\" lid 14 4xNDR\r\n\r\n"
			"Ca\t1 \"H-0002c90300d4e5f6\"\t\t# \"gpu11 mlx5_3\"\r\n"
			"[1](2c90300d4e5f7) \t\"S-0002c90300a1b2c3\"[17]\t\t# lid 14 lmc 0 "
			"\"leaf03\" lid 4 4xNDR\r\n") },
		{ BYTES("SW     4  9 0x0002c90300a1b2c3 4x SDR                'leaf03'\n"
			"SW     4 17 0x0002c90300a1b2c3 4x HDR - CA    14  1 0x0002c90300d4e5f7 ( "
			"'leaf03' - 'gpu11 mlx5_3' )\n") },
	};
	const struct cable_end port = { "gpu11", "mlx5_3", "1" };

	array_each (file, files) {
		struct cabling_plan plan = { 0 };
		struct error error = { "" };
		const struct cable_end *far;

		check(!parse(&plan, file->bytes, file->length, &error), "file %td: %s",
		      file - files, error.text);
		far = cabling_plan_far_end(&plan, &port);
		check(far && text_same(far->node, "leaf03") && text_same(far->port, "17"),
		      "file %td", file - files);
		cabling_plan_free(&plan);
	}
}

static void a_plan_that_cannot_be_used_says_why(void **state)
{
	static const struct {
		const char *text, *says;
	} cases[] = {
		{ "", "no cable" },
		{ "PK\3\4xl/workbook.xml", "save it as CSV" },
		{ "host,device,port\na,b,1\n", "no column is called switch" },
		{ "host,device,switch,port\n\na,,s,1\n", "line 3 has no device" },
		{ "host,device,switch,port\na,b,,1\n", "line 2 has no switch" },
		{ "host,device,switch,port\na,b,\"s,1\nc,d,e,2\n", "line 2 opens a quote" },
		{ "host,device,switch,port\na;b;s;1\n", "line 2 has another separator" },
		{ "a,b,s,1\nc,d,s,2\nA,b,s,3\n", "lines 1 and 3" },
		{ "Switch 8 \"S-0000000000000001\"\n[1] oops\n", "line 2 is not a link" },
	};

	array_each (own, cases) {
		struct cabling_plan plan = { 0 };
		struct error error = { "" };

		check(parse(&plan, own->text, strlen(own->text), &error) &&
			      strstr(error.text, own->says),
		      "'%s' says '%s'", error.text, own->says);
		cabling_plan_free(&plan);
	}
}

static void a_neighbor_is_wrong_only_where_that_is_plain(void **state)
{
	static const struct {
		char *planned, *planned_port, *found, *found_port;
		uint64_t guid;
		bool agrees;
	} cases[] = {
		{ "leaf03", "17", "Leaf03.dc.example", "swp17", 0, true },
		{ "leaf03", "17", "leaf03", "Ethernet1/17", 0, true },
		{ "leaf03", "Eth17/1", "leaf03", "Ethernet17/1", 0, true },
		{ "leaf03", "1", "leaf03", "Ethernet1/17", 0, false },
		{ "leaf03", "Ethernet17/1", "leaf03", "Ethernet17/2", 0, false },
		{ "leaf03", "1/9/2", "leaf03", "18", 7, true },
		{ "leaf03", "1/9/1", "leaf03", "18", 7, false },
		{ "leaf03", "sw9p2", "leaf03", "18", 7, true },
		{ "leaf03", "9/1", "leaf03", "18", 7, false },
		{ "leaf03", "2/1", "leaf03", "3", 7, true },
		{ "leaf03", "2/1", "leaf03", "2", 7, false },
		{ "leaf03", "IB1/17", "leaf03", "17", 7, true },
		{ "leaf03", "17", "leaf03", "gpu11", 0, true },
		{ "leaf03", "17", "leaf03", "index 517", 0, true },
		{ "leaf03", "17", "leaf03", "Ethernet18", 0, false },
		{ "leaf03", "ce17", "leaf03", "ce18", 0, false },
		{ "leaf03", "17", "leaf03", "et-0/0/17", 0, true },
		{ "leaf03", "17", "leaf03", "et-0/0/18", 0, false },
		{ "leaf03", "17", "leaf03", "swp17s0", 0, true },
		{ "leaf03", "swp17s1", "leaf03", "swp17s0", 0, false },
		{ "leaf03", "17", "leaf03", "100GE1/0/17", 0, true },
		{ "leaf03", "17", "leaf03", "100GE1/0/18", 0, false },
		{ "leaf03", "17", "leaf03", "TenGigabitEthernet 0/18", 0, false },
		{ "leaf03", "17", "leaf03", "to gpu11 mlx5_3", 0, true },
		{ "leaf03", "17", "leaf03", "b8:ce:f6:01:02:03", 0, true },
		{ "leaf03", "17", "leaf03", "server", 0, true },
		{ "leaf03", "TBD", "leaf03", "17", 7, true },
		{ "leaf30", "TBD", "leaf03", "17", 7, false },
		{ "leaf03", "", "leaf03", "18", 7, true },
		{ "leaf03", "17", "leaf30", "17", 7, false },
		{ "10.0.0.1", "17", "10.0.0.2", "17", 0, false },
		{ "leaf03", "17", "Quantum-0000000000000007", "17", 7, true },
		{ "leaf03", "17", "Quantum-0000000000000007", "18", 7, false },
		{ "0x7", "17", "leaf03", "17", 7, true },
		{ "0x8", "17", "Quantum-0000000000000007", "17", 7, false },
	};

	array_each (own, cases) {
		struct cable_end found = { own->found, NULL, own->found_port, own->guid, true };
		struct cabling_plan plan = { 0 };
		struct buffer text = { 0 };

		buffer_printf(&text, "h,d,%s,%s\n", own->planned, own->planned_port);
		check(!cabling_plan_parse(&plan, buffer_string(&text), NULL, NULL) &&
			      (cabling_plan_match(&plan, &plan.cables.items->ends[1], &found) !=
			       MATCH_NO) == own->agrees,
		      "case %td", own - cases);
		buffer_free(&text);
		cabling_plan_free(&plan);
	}
}

static void a_bare_index_is_not_taken_for_a_ports_number(void **state)
{
	static const char text[] =
		"{\"lldp\":[{\"interface\":[{\"chassis\":[{\"name\":[{\"value\":\"leaf\"}]}],"
		"\"port\":[{\"id\":[{\"type\":\"local\",\"value\":\"19\"}]}]}]}]}";
	lldp_neighbors list = { 0 };

	check(!lldp_parse(BYTES(text), &list) && list.count == 1 &&
		      port_labels_match("17", list.items->port.text, false) == MATCH_YES,
	      "the index");
	vec_free(&list);
}

#define INTERFACE(netdev, name, capability, type, id)                                              \
	"{\"name\":\"" netdev                                                                      \
	"\",\"chassis\":[{\"id\":[{\"value\":\"aa:bb\"}],\"name\":[{\"value\":\"" name             \
	"\"}],\"capability\":[{\"type\":\"" capability                                             \
	"\",\"enabled\":true}]}],\"port\":[{\"id\":[{\"type\":\"" type "\",\"value\":\"" id        \
	"\"}],\"descr\":[{\"value\":\"swp9\"}]}]}"

static void lldp_gives_the_switch_among_the_neighbors(void **state)
{
	/* clang-format off */
	static const char text[] = "{\"lldp\":[{\"interface\":["
		INTERFACE("e0", "bmc", "Station", "mac", "1") ","
		INTERFACE("e0", "leaf\\u001b\xff", "Bridge", "ifname", "Eth1/2") ","
		INTERFACE("e1", "", "Router", "mac", "02:00") ","
		INTERFACE("e2", "a", "Bridge", "local", "517") ","
		INTERFACE("e2", "b", "Bridge", "local", "517") "]}]}";
	/* clang-format on */
	lldp_neighbors list = { 0 };
	const struct lldp_neighbor *first, *second;

	check(!lldp_parse(BYTES(text), &list) && lldp_parse(BYTES("usage"), &list), "the parse");
	first = lldp_find(&list, "e0");
	second = lldp_find(&list, "e1");
	check(first && !strcmp(first->name.text, "leaf??") && !strcmp(first->port.text, "Eth1/2"),
	      "e0");
	check(second && !strcmp(second->name.text, "aa:bb") && !strcmp(second->port.text, "swp9"),
	      "e1");
	check(!lldp_find(&list, "e2") && !lldp_find(&list, "e3"), "two switches, and none");
	vec_free(&list);
}

/* By I2C address, and then page. */
static uint8_t memory[2][0x12][256];

static int read_memory(void *unused, struct optic_place place, uint8_t *bytes, size_t length)
{
	bool is_qsfp = memory[0][0][0] == 0x11;

	check(place.offset / 128 == (place.offset + length - 1) / 128, "one half of a page");
	check(!is_qsfp || place.offset > 21 || place.offset + length <= 3, "no alarm flag is read");
	memcpy(bytes, &memory[place.address - 0x50][place.page][place.offset], length);
	return 0;
}

static void put(uint8_t *at, size_t count, const int *values)
{
	for (size_t i = 0; i < count; i++) {
		at[2 * i] = (uint8_t)((unsigned int)values[i] >> 8);
		at[2 * i + 1] = (uint8_t)values[i];
	}
}

static void expect_optic(bool has_link, enum optic_level level, const char *words)
{
	struct buffer text = { 0 };
	struct optic optic;

	check(!optic_read(&optic, read_memory, NULL), "the read");
	check(optic_judge(&optic, has_link, &text) == level && !strcmp(buffer_string(&text), words),
	      "'%s' is '%s'", buffer_string(&text), words);
	buffer_free(&text);
}

static void an_optic_is_judged_by_its_own_thresholds(void **state)
{
	static const int light_limits[] = { 30000, 500, 20000, 1000 };
	static const int heat_limits[] = { 80 * 256, -10 * 256, 70 * 256, 0 };
	uint8_t *low = memory[0][0];

	low[0] = 0x11;
	put(low + 22, 1, (int[]){ 45 * 256 });
	put(low + 34, 4, (int[]){ 9000, 1000, 1, 0 });
	put(&memory[0][3][128], 4, heat_limits);
	put(&memory[0][3][176], 4, light_limits);
	expect_optic(true, OPTIC_SOUND, "");
	put(low + 50, 4, (int[]){ 9000, 9000, 9000, 9000 });
	expect_optic(false, OPTIC_WARNING, "2 of its 4 lanes receive no light");
	put(low + 36, 1, (int[]){ 900 });
	expect_optic(true, OPTIC_WARNING,
		     "lane 2 receives -10.5 dBm, beyond its warning limit of -10.0");
	put(low + 22, 1, (int[]){ 81 * 256 });
	expect_optic(true, OPTIC_ALARM, "it is at 81 C, beyond its alarm limit of 80");
	low[2] = 0x04; /* no pages, and so no thresholds */
	expect_optic(true, OPTIC_SOUND, "");
	low[147] = 0xa0; /* copper */
	expect_optic(false, OPTIC_SOUND, "");

	low[0] = 0x03;
	low[92] = 0x68;
	put(&memory[1][0][24], 4, light_limits);
	put(&memory[1][0][102], 2, (int[]){ 400, 8000 });
	expect_optic(true, OPTIC_ALARM, "lane 1 sends -14.0 dBm, beyond its alarm limit of -13.0");
	low[92] = 0x58; /* its values need a calibration that we do not apply */
	expect_optic(true, OPTIC_SOUND, "");
}

static void a_lane_that_the_optic_lacks_is_not_dark(void **state)
{
	memset(memory, 0, sizeof(memory));
	memory[0][0][0] = 0x18; /* CMIS has room for eight lanes, and this optic has four. */
	memory[0][1][160] = 0x06;
	expect_optic(false, OPTIC_WARNING, "it receives no light");
	put(&memory[0][0x11][186], 4, (int[]){ 9000, 9000, 9000, 9000 });
	expect_optic(false, OPTIC_SOUND, "");
	put(&memory[0][0x11][154], 4, (int[]){ 9000, 9000, 9000, 9000 });
	expect_optic(false, OPTIC_SOUND, "");
	put(&memory[0][0x11][188], 1, (int[]){ 1 });
	expect_optic(false, OPTIC_WARNING, "1 of its 4 lanes receive no light");
}

static void light_that_is_not_measured_is_unknown_on_a_link(void **state)
{
	const struct optic_measure zeros = { .count = 2 };
	struct buffer text = { 0 };

	optic_put_dbm(&zeros, true, &text);
	check(!*buffer_string(&text), "with a link it is '%s'", buffer_string(&text));
	optic_put_dbm(&zeros, false, &text);
	check(!strcmp(buffer_string(&text), "dark,dark"), "without a link");
	buffer_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plan_means_the_same_however_it_was_saved),
		cmocka_unit_test(a_plan_that_cannot_be_used_says_why),
		cmocka_unit_test(a_neighbor_is_wrong_only_where_that_is_plain),
		cmocka_unit_test(a_bare_index_is_not_taken_for_a_ports_number),
		cmocka_unit_test(lldp_gives_the_switch_among_the_neighbors),
		cmocka_unit_test(an_optic_is_judged_by_its_own_thresholds),
		cmocka_unit_test(a_lane_that_the_optic_lacks_is_not_dark),
		cmocka_unit_test(light_that_is_not_measured_is_unknown_on_a_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
