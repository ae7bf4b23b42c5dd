#pragma once

#include "ascend_jit/operators/shapes.h"
