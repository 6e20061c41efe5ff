/// The numbers of the fields in pprof's messages, and the labels that stand for a thread.
#pragma once

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DROP_FRAMES,
	PROFILE_KEEP_FRAMES,
	PROFILE_TIME_NS,
	PROFILE_DURATION_NS,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE,
	PROFILE_FIELD_COUNT,
};

enum {
	TYPE_NAME = 1,
	TYPE_UNIT,
};

enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL,
};

enum {
	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER,
};

enum {
	MAPPING_ID = 1,
	MAPPING_PATH = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED_FRAMES,
};

enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,
};

enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER,
};

enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYMBOL,
	FUNCTION_FILE,
	FUNCTION_LINE,
};

#define PPROF_UNIT_NS "nanoseconds"
/// The type that counts the samples behind the one other type, and the end of the name of one that
/// counts those of a type among several.
#define PPROF_SAMPLES "samples"
#define PPROF_SAMPLES_SUFFIX "-samples"

#define PPROF_LABEL_PID "pid"
#define PPROF_LABEL_TID "tid"
#define PPROF_LABEL_THREAD "thread"
#define PPROF_LABEL_RANK "rank"
