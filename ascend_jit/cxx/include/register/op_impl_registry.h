#pragma once

#include "ascend_jit/operators/registries.h"
