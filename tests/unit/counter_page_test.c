/// Reading a counter by rdpmc, with a page and a register that the test plays the kernel for.
#include "support.h"

#include "wire/counters.h"

static struct perf_event_mmap_page page;
static uint64_t pmc;
static uint32_t pmc_index;
static unsigned switches_left;

/// The thread may be switched out just before the instruction, and come back on another register.
static uint64_t read_pmc(uint32_t index)
{
	pmc_index = index;
	if (switches_left > 0) {
		switches_left--;
		page.lock += 2;
		page.index++;
		page.offset += 1000;
	}
	return pmc;
}

static int set_up(void **state)
{
	(void)state;
	page = (struct perf_event_mmap_page){.index = 3, .pmc_width = 48};
	page.cap_user_rdpmc = 1;
	return 0;
}

static uint64_t read_counter(void)
{
	uint64_t value = 0;
	assert_true(counter_page_read(&page, read_pmc, &value));
	return value;
}

static void a_register_that_counts_up_from_below_zero_is_extended(void **state)
{
	(void)state;
	// The kernel starts it at minus the period, and has the period in the offset.
	const uint64_t period = (UINT64_C(1) << 47) - 1;
	page.offset = period + 500;
	pmc = (UINT64_C(1) << 48) - period + 42;
	assert_int_equal(read_counter(), 542);
	assert_int_equal(pmc_index, 2);
	pmc = 7;
	assert_int_equal(read_counter(), period + 507);
}

static void a_reading_is_repeated_after_a_switch(void **state)
{
	(void)state;
	pmc = 5;
	switches_left = 2;
	assert_int_equal(read_counter(), 2005);
	assert_int_equal(pmc_index, 4);
}

static void a_counter_that_missed_some_time_is_refused(void **state)
{
	(void)state;
	uint64_t value;
	page.time_enabled = 100;
	page.time_running = 60;
	assert_false(counter_page_read(&page, read_pmc, &value));
	page.time_running = 100;
	page.index = 0;
	assert_false(counter_page_read(&page, read_pmc, &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_register_that_counts_up_from_below_zero_is_extended,
				       set_up),
		cmocka_unit_test_setup(a_reading_is_repeated_after_a_switch, set_up),
		cmocka_unit_test_setup(a_counter_that_missed_some_time_is_refused, set_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
