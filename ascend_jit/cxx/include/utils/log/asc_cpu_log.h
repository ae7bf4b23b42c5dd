#pragma once

#include "ascend_jit/operators/logging.h"
