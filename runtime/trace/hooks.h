/// What entry.S calls. `return_slot` is where the call's return address is on the stack.
#pragma once

#include <stdint.h>
#include <unwind.h>

/// What the entry hook has on the stack. It restores the registers from here.
struct hook_frame {
	uintptr_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
	/// Where the function goes on.
	uintptr_t continuation;
	uintptr_t code;
	uintptr_t return_address;
};

static inline struct hook_frame *hook_frame_of(uintptr_t *return_slot)
{
	return (struct hook_frame *)(return_slot + 1) - 1;
}

/// The code in entry.S that thunks jump to.
extern const char entry_hook[] __attribute__((visibility("hidden")));

/// `code` is a site's or a watch's. Returns the stub that is to make the call, or 0 to go straight
/// on into the function.
uintptr_t hook_enter(uint32_t code, uintptr_t *return_slot, const void *first_argument);
void hook_return(const uintptr_t *return_slot);
/// The stubs' personality routine. The arguments that it does not need are left out.
_Unwind_Reason_Code hook_unwind(int version, _Unwind_Action actions);
