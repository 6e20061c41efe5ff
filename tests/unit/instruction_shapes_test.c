/// The counting engine's memory of decoded instructions, against Zydis itself.
#include <stdlib.h>

#include "support.h"
#include "translate/shapes.h"

enum {
	TRIALS = 300000
};

static void recalled_instructions_equal_decoded_ones(void **state)
{
	(void)state;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	static uint64_t memory[SHAPES_BYTES / sizeof(uint64_t)];
	shapes_init(memory);
	unsigned seed = 1;
	size_t recalled_count = 0;
	for (size_t trial = 0; trial < TRIALS; trial++) {
		struct instruction fresh = {.available = 1 + rand_r(&seed) % sizeof(fresh.bytes)};
		for (size_t i = 0; i < sizeof(fresh.bytes); i++)
			fresh.bytes[i] = (uint8_t)rand_r(&seed);
		struct instruction recalled = fresh;
		bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
			&decoder, &fresh.context, fresh.bytes, fresh.available, &fresh.decoded));
		if (shapes_recall(&recalled)) {
			assert_true(is_valid);
			assert_memory_equal(&recalled.decoded, &fresh.decoded,
					    sizeof(fresh.decoded));
			assert_memory_equal(&recalled.context, &fresh.context,
					    sizeof(fresh.context));
			recalled_count++;
		} else if (is_valid) {
			shapes_remember(&fresh);
		}
	}
	assert_true(recalled_count > TRIALS / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recalled_instructions_equal_decoded_ones),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
