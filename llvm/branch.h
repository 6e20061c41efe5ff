/// What the branch at the end of a block decides on.
#pragma once

#include "module.h"
#include "wire/ir_summary.h"

struct branch {
	enum branch_test test;
	/// The test holds on the way to the second successor, not the first.
	bool inverted;
	/// For TEST_COUNTER_CONSTANT.
	uint64_t trips;
};

struct branch branch_describe(LLVMValueRef terminator);
