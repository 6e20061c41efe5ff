/// OTF2's names for the collective operations.
#pragma once

#include <otf2/otf2.h>

#include "wire/collective_kind.h"

/// Not for COLLECTIVE_OTHER.
OTF2_CollectiveOp collective_operation(enum collective_kind kind);
enum collective_kind collective_of_operation(OTF2_CollectiveOp operation);
