#pragma once

#include "ascend_jit/operators/contexts.h"
