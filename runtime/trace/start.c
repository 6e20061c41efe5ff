#include "modules.h"
#include "roster.h"

/// Runs even before the C library's constructor has set `environ`. glibc passes every constructor
/// the arguments of main().
__attribute__((constructor)) static void start_tracing(int argc, char **argv, char **environment)
{
	(void)argc;
	(void)argv;
	if (!session_join(environment))
		return;
	roster_start();
	modules_update();
}
