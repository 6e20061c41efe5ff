#include "cli/gap_output.h"

#include "cli/message.h"
#include "profile/facts.h"
#include "profile/imported.h"

void gap_warn_if_cut(const struct profile *profile)
{
	AUTO(memory_release) char *reason = profile_cut_short_reason(profile);
	if (reason)
		message_warn(error_new("this %s is cut short: %s", profile_noun(profile), reason));
}

void gap_pass_on_warnings(const struct profile *profile)
{
	AUTO(string_list_release) string_list warnings = profile_warnings(profile);
	VEC_FOREACH(warning, &warnings)
		message_warn(error_new("%s", *warning));
	AUTO(string_list_release) string_list notes = profile_import_notes(profile);
	VEC_FOREACH(note, &notes)
		message_note("%s", *note);
}

void gap_warn_of_all(const struct profile *profile)
{
	gap_warn_if_cut(profile);
	gap_pass_on_warnings(profile);
}
