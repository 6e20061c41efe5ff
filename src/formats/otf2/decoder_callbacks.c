/// Passes on what the library has decoded, in terms that do not need its headers.
#include "formats/otf2/decoder_state.h"
#include "formats/otf2/operations.h"
#include "profile/details.h"

// The library fixes the parameters, and few of them are needed.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define EVENT_PARAMETERS                                                               \
	OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position, void *data, \
		OTF2_AttributeList *attributes

static OTF2_CallbackCode on_clock(void *data, uint64_t resolution, uint64_t offset, uint64_t length,
				  uint64_t date)
{
	DECODER_PUT(data, STREAM_CLOCK, "", resolution);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef id, const char *text)
{
	DECODER_PUT(data, STREAM_STRING, text, id);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_node(void *data, OTF2_SystemTreeNodeRef id, OTF2_StringRef name,
				 OTF2_StringRef class_name, OTF2_SystemTreeNodeRef parent)
{
	DECODER_PUT(data, STREAM_NODE, "", id, name);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_process(void *data, OTF2_LocationGroupRef id, OTF2_StringRef name,
				    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node,
				    OTF2_LocationGroupRef creator)
{
	DECODER_PUT(data, STREAM_PROCESS, "", id, name, node);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef id, OTF2_StringRef name,
				     OTF2_LocationType type, uint64_t event_count,
				     OTF2_LocationGroupRef process)
{
	struct decoder *decoder = data;
	if (index_map_get(&decoder->location_by_id, id) != NO_INDEX)
		return OTF2_CALLBACK_SUCCESS;
	index_map_put(&decoder->location_by_id, id, decoder->locations.count);
	VEC_PUSH(&decoder->locations, (struct decoded_location){id, .event_count = event_count});
	DECODER_PUT(data, STREAM_LOCATION, "", id, name, process);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef id, OTF2_StringRef name,
				   OTF2_StringRef canonical_name, OTF2_StringRef description,
				   OTF2_RegionRole role, OTF2_Paradigm paradigm,
				   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t first_line,
				   uint32_t last_line)
{
	DECODER_PUT(data, STREAM_REGION, "", id, name, canonical_name, description, file,
		    first_line, paradigm == OTF2_PARADIGM_MPI);
	return OTF2_CALLBACK_SUCCESS;
}

static enum group_use use_of_group(OTF2_GroupType type, OTF2_Paradigm paradigm)
{
	if (paradigm == OTF2_PARADIGM_MPI && type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
		return GROUP_DEFINES_RANKS;
	bool may_be_mpi = paradigm == OTF2_PARADIGM_MPI || paradigm == OTF2_PARADIGM_UNKNOWN ||
			  paradigm == OTF2_PARADIGM_NONE || paradigm == OTF2_PARADIGM_USER;
	return may_be_mpi ? GROUP_FOR_OTHER : GROUP_FOR_THREADS;
}

static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef id, OTF2_StringRef name,
				  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
				  uint32_t count, const uint64_t *members)
{
	enum group_kind kind;
	if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS || type == OTF2_GROUP_TYPE_LOCATIONS)
		kind = GROUP_OF_LOCATIONS;
	else if (type == OTF2_GROUP_TYPE_COMM_SELF)
		kind = GROUP_OF_SELF;
	else if (type == OTF2_GROUP_TYPE_COMM_GROUP)
		kind = flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS ? GROUP_OF_ALL_RANKS : GROUP_OF_RANKS;
	else
		return OTF2_CALLBACK_SUCCESS;
	AUTO(vec_release) VEC(uint64_t) numbers = {0};
	VEC_PUSH(&numbers, id);
	VEC_PUSH(&numbers, kind);
	VEC_PUSH(&numbers, use_of_group(type, paradigm));
	for (uint32_t i = 0; i < count; i++)
		VEC_PUSH(&numbers, members[i]);
	decoder_put(data, STREAM_GROUP, numbers.items, numbers.count, "");
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_communicator(void *data, OTF2_CommRef id, OTF2_StringRef name,
					 OTF2_GroupRef group, OTF2_CommRef parent,
					 OTF2_CommFlag flags)
{
	DECODER_PUT(data, STREAM_COMMUNICATOR, "", id, name, group);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_intercommunicator(void *data, OTF2_CommRef id, OTF2_StringRef name,
					      OTF2_GroupRef first, OTF2_GroupRef second,
					      OTF2_CommRef common, OTF2_CommFlag flags)
{
	DECODER_PUT(data, STREAM_COMMUNICATOR, "", id, name, first, second);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_counter(void *data, OTF2_MetricMemberRef id, OTF2_StringRef name,
				    OTF2_StringRef description, OTF2_MetricType type,
				    OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
				    int64_t exponent, OTF2_StringRef unit)
{
	const int64_t nano = -9;
	bool is_whole = value_type == OTF2_TYPE_UINT64 || value_type == OTF2_TYPE_INT64;
	bool is_nano = base == OTF2_BASE_DECIMAL && exponent == nano;
	if (mode == OTF2_METRIC_ACCUMULATED_START && is_whole && (exponent == 0 || is_nano))
		DECODER_PUT(data, STREAM_COUNTER, "", id, name, is_nano);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_counter_set(void *data, OTF2_MetricRef id, uint8_t count,
					const OTF2_MetricMemberRef *members,
					OTF2_MetricOccurrence occurrence,
					OTF2_RecorderKind recorder)
{
	uint64_t numbers[1 + UINT8_MAX] = {id};
	for (size_t i = 0; i < count; i++)
		numbers[1 + i] = members[i];
	if (occurrence != OTF2_METRIC_ASYNCHRONOUS)
		decoder_put(data, STREAM_COUNTER_SET, numbers, 1 + count, "");
	return OTF2_CALLBACK_SUCCESS;
}

OTF2_GlobalDefReaderCallbacks *decoder_definition_callbacks(void)
{
	OTF2_GlobalDefReaderCallbacks *all = OTF2_GlobalDefReaderCallbacks_New();
	OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(all, on_clock);
	OTF2_GlobalDefReaderCallbacks_SetStringCallback(all, on_string);
	OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(all, on_node);
	OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(all, on_process);
	OTF2_GlobalDefReaderCallbacks_SetLocationCallback(all, on_location);
	OTF2_GlobalDefReaderCallbacks_SetRegionCallback(all, on_region);
	OTF2_GlobalDefReaderCallbacks_SetGroupCallback(all, on_group);
	OTF2_GlobalDefReaderCallbacks_SetCommCallback(all, on_communicator);
	OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(all, on_intercommunicator);
	OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(all, on_counter);
	OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(all, on_counter_set);
	return all;
}

/// The first number is the time. Past the end of a cut file, the library finds older events.
static OTF2_CallbackCode put_event(struct decoder *decoder, enum stream_kind kind,
				   const uint64_t *numbers, size_t count)
{
	uint64_t time = numbers[0];
	if (decoder->is_probing && time < decoder->earliest_time)
		decoder->earliest_time = time;
	if (decoder->is_probing || (decoder->is_cut && time < decoder->last_time))
		return OTF2_CALLBACK_INTERRUPT;
	decoder->last_time = time;
	decoder->passed_events++;
	decoder_put(decoder, kind, numbers, count, "");
	return OTF2_CALLBACK_SUCCESS;
}

#define PUT_EVENT(kind, ...)                                         \
	put_event(data, kind, (const uint64_t[]){time, __VA_ARGS__}, \
		  1 + sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static OTF2_CallbackCode on_enter(EVENT_PARAMETERS, OTF2_RegionRef region)
{
	return PUT_EVENT(STREAM_ENTER, region);
}

static OTF2_CallbackCode on_leave(EVENT_PARAMETERS, OTF2_RegionRef region)
{
	return PUT_EVENT(STREAM_LEAVE, region);
}

static OTF2_CallbackCode on_send(EVENT_PARAMETERS, uint32_t peer, OTF2_CommRef communicator,
				 uint32_t tag, uint64_t bytes)
{
	return PUT_EVENT(STREAM_SEND, communicator, peer, tag, bytes, 0);
}

static OTF2_CallbackCode on_isend(EVENT_PARAMETERS, uint32_t peer, OTF2_CommRef communicator,
				  uint32_t tag, uint64_t bytes, uint64_t request)
{
	return PUT_EVENT(STREAM_SEND, communicator, peer, tag, bytes, request + 1);
}

static OTF2_CallbackCode on_receive(EVENT_PARAMETERS, uint32_t peer, OTF2_CommRef communicator,
				    uint32_t tag, uint64_t bytes)
{
	return PUT_EVENT(STREAM_RECEIVE, communicator, peer, tag, bytes, 0);
}

static OTF2_CallbackCode on_ireceive(EVENT_PARAMETERS, uint32_t peer, OTF2_CommRef communicator,
				     uint32_t tag, uint64_t bytes, uint64_t request)
{
	return PUT_EVENT(STREAM_RECEIVE, communicator, peer, tag, bytes, request + 1);
}

static OTF2_CallbackCode on_request(EVENT_PARAMETERS, uint64_t request)
{
	return PUT_EVENT(STREAM_REQUEST, request + 1);
}

static OTF2_CallbackCode on_send_complete(EVENT_PARAMETERS, uint64_t request)
{
	return PUT_EVENT(STREAM_SEND_COMPLETE, request + 1);
}

static OTF2_CallbackCode on_cancel(EVENT_PARAMETERS, uint64_t request)
{
	return PUT_EVENT(STREAM_CANCEL, request + 1);
}

/// It says nothing that the call and the collective's end do not.
static OTF2_CallbackCode on_collective_begin(EVENT_PARAMETERS)
{
	struct decoder *decoder = data;
	decoder->passed_events++;
	return OTF2_CALLBACK_SUCCESS;
}

static uint32_t root_in_profile(uint32_t root)
{
	if (root == OTF2_COLLECTIVE_ROOT_SELF)
		return ROOT_SELF;
	return root == OTF2_COLLECTIVE_ROOT_THIS_GROUP ? DETAIL_ANY : root;
}

static OTF2_CallbackCode on_collective(EVENT_PARAMETERS, OTF2_CollectiveOp operation,
				       OTF2_CommRef communicator, uint32_t root,
				       uint64_t sent_bytes, uint64_t received_bytes)
{
	return PUT_EVENT(STREAM_COLLECTIVE, communicator, root_in_profile(root),
			 collective_of_operation(operation), sent_bytes, received_bytes, 0);
}

static OTF2_CallbackCode on_icollective(EVENT_PARAMETERS, OTF2_CollectiveOp operation,
					OTF2_CommRef communicator, uint32_t root,
					uint64_t sent_bytes, uint64_t received_bytes,
					uint64_t request)
{
	return PUT_EVENT(STREAM_COLLECTIVE, communicator, root_in_profile(root),
			 collective_of_operation(operation), sent_bytes, received_bytes,
			 request + 1);
}

static OTF2_CallbackCode on_reading(EVENT_PARAMETERS, OTF2_MetricRef set, uint8_t count,
				    const OTF2_Type *types, const OTF2_MetricValue *values)
{
	uint64_t numbers[2 + UINT8_MAX] = {time, set};
	for (size_t i = 0; i < count; i++)
		numbers[2 + i] = values[i].unsigned_int;
	return put_event(data, STREAM_READING, numbers, 2 + count);
}

OTF2_EvtReaderCallbacks *decoder_event_callbacks(void)
{
	OTF2_EvtReaderCallbacks *all = OTF2_EvtReaderCallbacks_New();
	OTF2_EvtReaderCallbacks_SetEnterCallback(all, on_enter);
	OTF2_EvtReaderCallbacks_SetLeaveCallback(all, on_leave);
	OTF2_EvtReaderCallbacks_SetMpiSendCallback(all, on_send);
	OTF2_EvtReaderCallbacks_SetMpiIsendCallback(all, on_isend);
	OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(all, on_send_complete);
	OTF2_EvtReaderCallbacks_SetMpiRecvCallback(all, on_receive);
	OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(all, on_request);
	OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(all, on_ireceive);
	OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(all, on_cancel);
	OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(all, on_collective_begin);
	OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(all, on_collective);
	OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(all, on_request);
	OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(all, on_icollective);
	OTF2_EvtReaderCallbacks_SetMetricCallback(all, on_reading);
	return all;
}

// NOLINTEND(misc-unused-parameters)
