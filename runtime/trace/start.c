#include "counters.h"
#include "modules.h"
#include "roster.h"
#include "stubs.h"

/// Runs even before the C library's constructor has set `environ`. glibc passes every constructor
/// the arguments of main().
__attribute__((constructor)) static void start_tracing(int argc, char **argv, char **environment)
{
	(void)argc;
	(void)argv;
	if (!session_join(environment))
		return;
	if (counters_are_on())
		stubs_touch_pages();
	roster_start();
	modules_update();
}
